// Prints the rows, marks and totals of a recording.
//
//   ./read_recording run.slices
#include <inttypes.h>
#include <perfslice/perfslice.h>
#include <stdio.h>

static int print_entry(const perfslice_entry* entry, void* data) {
  static const char* const kKinds[] = {"row", "totals", "mark", "begin", "end"};
  (void)data;
  if (entry->kind > PERFSLICE_REGION_END) return 0;
  printf("%s,%d,%" PRIu64 ",%s", kKinds[entry->kind], entry->tid, entry->position, entry->name);
  for (size_t at = 0; at < entry->value_count; ++at) {
    const perfslice_value* value = &entry->values[at];
    printf(",%s=", value->name);
    if (!(value->notes & PERFSLICE_NOT_COUNTED)) printf("%" PRIu64, value->count);
  }
  printf("\n");
  return 0;
}

int main(int argc, char** argv) {
  if (perfslice_replay(argc > 1 ? argv[1] : "run.slices", print_entry, NULL) == 0) return 0;
  fprintf(stderr, "read_recording: %s\n", perfslice_error());
  return 1;
}
