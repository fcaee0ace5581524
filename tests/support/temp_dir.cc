#include "support/temp_dir.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace perfslice::test {

namespace fs = std::filesystem;

TempDir::TempDir() : path_(fs::temp_directory_path() / "perfslice-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, const std::string& content, int mode) const {
  std::ofstream(path(name)) << content;
  fs::permissions(path(name), static_cast<fs::perms>(mode));
  return path(name);
}

std::string TempDir::read(const std::string& name) const {
  const std::ifstream file(path(name));
  if (!file) throw std::runtime_error("cannot read " + path(name));
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

bool TempDir::has(const std::string& name) const { return fs::exists(path(name)); }

}  // namespace perfslice::test
