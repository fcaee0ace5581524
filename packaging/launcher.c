// The tarball's bin/perfslice. An executable cannot name its dynamic linker by a relative path, so
// this static program starts the one that the tarball brings, with the libraries beside it.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { kStatusFailure = 125, kOwnArguments = 7 };

int main(int argc, char** argv) {
  char* folder = realpath((const char*)getauxval(AT_EXECFN), NULL);
  char** words = calloc(argc + kOwnArguments, sizeof *words);
  if (folder == NULL || words == NULL || argc == 0) return kStatusFailure;
  *strrchr(folder, '/') = '\0';

  // The dynamic linker is named `perfslice`, as the process takes its name.
  words[1] = "--inhibit-cache";
  words[2] = "--library-path";
  words[3] = "$ORIGIN/system:$ORIGIN/../../lib/perfslice";
  words[4] = "--argv0";
  words[5] = argv[0];
  memcpy(words + kOwnArguments, argv + 1, (argc - 1) * sizeof *argv);
  if (asprintf(&words[0], "%s/../libexec/perfslice/perfslice", folder) > 0 &&
      asprintf(&words[6], "%s/../libexec/perfslice/perfslice-command", folder) > 0) {
    execv(words[0], words);
  }
  fprintf(
      stderr,
      "perfslice: cannot start %s: %s; unpack the whole tarball, and link to bin/perfslice in it\n",
      words[0], strerror(errno));
  return kStatusFailure;
}
