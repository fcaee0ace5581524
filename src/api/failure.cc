#include "api/failure.h"

#include <perfslice/perfslice.h>

#include <cerrno>
#include <new>

#include "core/text.h"

namespace perfslice::api {
namespace {

constinit thread_local const char* latest_failure = "";

int fail_with(int code, const std::exception& error) {
  thread_local std::string message;
  message = printable(error.what());
  return fail(code, message.c_str());
}

}  // namespace

int fail(int code, const char* message) {
  latest_failure = message;
  return -code;
}

int guarded(const std::function<int()>& action) {
  try {
    return action();
  } catch (const Refusal& refusal) {
    return fail_with(refusal.code(), refusal);
  } catch (const Error& error) {
    return fail_with(error.error_number() != 0 ? error.error_number() : EINVAL, error);
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM, "out of memory; free some, or raise `ulimit -v`");
  } catch (const std::exception& error) {
    return fail_with(EIO, error);
  }
}

}  // namespace perfslice::api

const char* perfslice_error() { return perfslice::api::latest_failure; }
