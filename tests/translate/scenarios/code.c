// Code that changes. Loops are long enough for a writable page to count as hot.
#include <dlfcn.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <net/if.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "scenario.h"

enum { kFunctionSize = 6 };

// mov eax, VALUE; ret
static uint8_t* emit(uint8_t* at, int value) {
  at[0] = 0xb8;
  memcpy(at + 1, &value, 4);
  at[5] = 0xc3;
  return at;
}

static int call(const void* code) { return ((int (*)(void))code)(); }

// Runs a long loop in the second half of the page.
static void heat(uint8_t* page) {
  static const uint8_t kLoop[] = {0xb9, 0, 0, 0x20, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
  if (page[2048] == 0) memcpy(page + 2048, kLoop, sizeof kLoop);
  call(page + 2048);
  call(page);
}

SCENARIO(kernel_writes_to_a_hot_page) {
  int ends[2];
  CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
  const int memory = open("/proc/self/mem", O_RDWR);
  for (int way = 0; way < 7; ++way) {
    uint8_t* page = emit(map_pages(1, kAnyAccess), -1);
    heat(page);
    uint8_t bytes[kFunctionSize];
    struct iovec from = {emit(bytes, way), kFunctionSize}, to = {page, kFunctionSize};
    struct mmsghdr message = {{.msg_iov = &to, .msg_iovlen = 1}};
    if (way < 4) CHECK(writev(ends[0], &from, 1) > 0);
    if (way == 0) SHOW(read(ends[1], page, kFunctionSize));
    if (way == 1) SHOW(readv(ends[1], &to, 1));
    if (way == 2) SHOW(recvmsg(ends[1], &message.msg_hdr, 0));
    if (way == 3) SHOW(recvmmsg(ends[1], &message, 1, 0, NULL));
    if (way == 4) SHOW(process_vm_writev(getpid(), &from, 1, &to, 1, 0));
    if (way == 5) SHOW(pwritev(memory, &from, 1, (off_t)page));
    if (way == 6) SHOW(fstat(1, (struct stat*)(page + 1024)));
    SHOW(call(page));
  }
}

// These calls take effect before they write, so they cannot be tried again after a fault.
SCENARIO(late_writes_to_a_hot_page) {
  uint8_t* page = emit(map_pages(1, kAnyAccess), 1);
  heat(page);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = (void (*)(int))getpid}, NULL);
  ualarm(20000, 0);
  struct timespec* left = (struct timespec*)(page + 64);
  SHOW(nanosleep(&(struct timespec){.tv_sec = 100}, left) == -1 && errno == EINTR);
  SHOW(left->tv_sec > 50);

  for (int round = 0; round < 5; ++round) heat(page);
  int* id = (int*)(page + 128);
  uint64_t arguments[8] = {CLONE_PARENT_SETTID, 0, 0, (uint64_t)id, SIGCHLD};
  const long child = syscall(SYS_clone3, arguments, sizeof arguments);
  if (child == 0) _exit(0);
  SHOW(child == *id || errno == ENOSYS);
}

// Reads from the start of the file, through one entry of a new ring. -1 if there is no io_uring.
static long read_by_ring(int fd, uint8_t* page, void (*meanwhile)(uint8_t*)) {
  struct io_uring_params ring = {0};
  const int ring_fd = syscall(SYS_io_uring_setup, 1, &ring);
  if (ring_fd < 0) return -1;
  uint8_t* rings = mmap(NULL, kPage, kReadWrite, MAP_SHARED, ring_fd, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(NULL, kPage, kReadWrite, MAP_SHARED, ring_fd, IORING_OFF_SQES);
  *entry =
      (struct io_uring_sqe){IORING_OP_READ, .fd = fd, .addr = (long)page, .len = kFunctionSize};
  meanwhile(page);
  *(atomic_uint*)(rings + ring.sq_off.tail) = 1;
  CHECK(syscall(SYS_io_uring_enter, ring_fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
  return ((struct io_uring_cqe*)(rings + ring.cq_off.cqes))->res;
}

static long read_by_aio(int fd, uint8_t* page, void (*meanwhile)(uint8_t*)) {
  aio_context_t context = 0;
  if (syscall(SYS_io_setup, 1, &context) != 0) return -1;
  struct iocb request = {.aio_fildes = fd, .aio_buf = (long)page, .aio_nbytes = kFunctionSize};
  struct iocb* requests = &request;
  struct io_event event;
  meanwhile(page);
  CHECK(syscall(SYS_io_submit, context, 1, &requests) == 1);
  CHECK(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
  return event.res;
}

SCENARIO(background_writes_to_a_hot_page) {
  uint8_t bytes[kFunctionSize];
  write_file("code", emit(bytes, 7), sizeof bytes, 0600);
  for (int way = 0; way < 2; ++way) {
    uint8_t* page = emit(map_pages(1, kAnyAccess), -1);
    IN_CHILD("reader", heat(page);
             SHOW((way ? read_by_aio : read_by_ring)(open("code", O_RDONLY), page, heat));
             SHOW(call(page)));
  }
}

SCENARIO(pointer_in_a_structure_to_a_hot_page) {
  uint8_t* pages = map_pages(2, kAnyAccess);
  uint8_t* hot = emit(pages + kPage, 1);
  heat(hot);
  struct ifconf interfaces = {.ifc_len = 1024, .ifc_buf = (char*)hot + 64};
  SHOW(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCGIFCONF, &interfaces));
  SHOW(call(hot));

  // A long buffer that starts well before the page.
  for (int round = 0; round < 5; ++round) heat(hot);
  SHOW(mincore(mmap(NULL, 1024 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
               1024 * kPage, hot - 1000));
}

SCENARIO(sealed_hot_page) {
  uint8_t* page = emit(map_pages(1, kAnyAccess), 1);
  heat(page);
  SHOW(syscall(kSysMseal, page, kPage, 0));
  heat(page);
  SHOW(call(emit(page, 2)));
}

// Their addresses have few different low halves, and they come and go in no order.
SCENARIO(thousands_of_code_mappings) {
  enum { kCount = 3000 };
  static uint8_t* functions[kCount];
  long sum = 0;
  for (int round = 0; round < 4 * kCount; ++round) {
    uint8_t** function = &functions[round * 7919 % kCount];
    if (*function != NULL)
      CHECK(call(*function) == round - kCount && munmap(*function, 2 * kPage) == 0);
    *function = emit(map_pages(2, kReadWrite), round);
    CHECK(mprotect(*function, kPage, PROT_READ | PROT_EXEC) == 0);
    sum += call(*function);
  }
  SHOW(sum);
}

static uint8_t* shared_page;
static atomic_int published, finished;

static void* read_into_page(void* fd) { return (void*)read((long)fd, shared_page, kFunctionSize); }

SCENARIO(page_gets_hot_during_a_read) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  shared_page = emit(map_pages(1, kAnyAccess), 1);
  const pthread_t reader = start_thread(read_into_page, (void*)(long)ends[0]);
  for (int round = 0; round < 10; ++round) heat(shared_page);
  uint8_t bytes[kFunctionSize];
  CHECK(write(ends[1], emit(bytes, 2), sizeof bytes) > 0);
  SHOW(join(reader));
  SHOW(call(shared_page));
}

static void* run_latest(void* unused) {
  while (!finished) {
    const int least = published;
    CHECK(call(shared_page + 3) >= least);
    call(shared_page + 2048);
  }
  return unused;
}

SCENARIO(threads_patch_a_hot_page) {
  shared_page = emit(map_pages(1, kAnyAccess), 0);
  emit(shared_page + 3, 0);  // Its operand is aligned.
  memcpy(shared_page + 2048, "\xb9\0\0\1\0\xff\xc9\x75\xfc\xc3", 10);
  const pthread_t threads[] = {start_thread(run_latest, NULL), start_thread(run_latest, NULL)};
  for (int version = 1; version <= 200; ++version) {
    *(atomic_int*)(shared_page + 4) = version;
    published = version;
    CHECK(call(shared_page + 3) == version);
    usleep(300);
  }
  finished = 1;
  SHOW(join(threads[0]) == join(threads[1]));
}

static void* spin_in_page(void* unused) {
  ++published;
  return (void*)(long)call(shared_page);
}

SCENARIO(patch_releases_a_spinning_thread) {
  for (int round = 0; round < 6; ++round) {
    shared_page = map_pages(1, kAnyAccess);
    memcpy(shared_page, "\xeb\xfe", 2);
    emit(shared_page + 2, round);
    const pthread_t thread = start_thread(spin_in_page, NULL);
    while (published <= round) sched_yield();
    usleep(round * 2000);
    *(volatile uint8_t*)(shared_page + 1) = 0;
    SHOW(join(thread));
  }
}

SCENARIO(hot_page_in_a_child) {
  uint8_t* page = emit(map_pages(1, kAnyAccess), 1);
  heat(page);
  IN_CHILD("child", SHOW(call(emit(page, 2))));
  SHOW(call(page));
}

SCENARIO(libraries_reuse_an_address) {
  for (int round = 0; round < 6; ++round) {
    char path[4096];
    snprintf(path, sizeof path, "%s_library%d.so", self, round % 2);
    void* library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    SHOW(call(dlsym(library, "version")));
    dlclose(library);
  }
}

SCENARIO(remapped_code) {
  uint8_t* first = emit(map_pages(1, kAnyAccess), 1);
  uint8_t* second = emit(map_pages(3, kAnyAccess), 2);
  heat(first);
  heat(second);
  CHECK(mremap(first, kPage, 2 * kPage, MREMAP_MAYMOVE | MREMAP_FIXED, second) == second);
  SHOW(call(second));
  SHOW(call(emit(second + kPage, 3)));
  SHOW(call(emit(second, 4)));
  IN_CHILD("old place", call(first));
  CHECK(mmap(second, kPage, kAnyAccess, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == second);
  SHOW(call(emit(second, 5)));
  mprotect(second, kPage, kReadWrite);
  IN_CHILD("not executable", call(second));
}

SCENARIO(views_of_a_file) {
  const int file = memfd_create("code", 0);
  CHECK(ftruncate(file, kPage) == 0);
  uint8_t* writable = mmap(NULL, kPage, kReadWrite, MAP_SHARED, file, 0);
  uint8_t* shared = mmap(NULL, kPage, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
  uint8_t* private = mmap(NULL, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
  for (int way = 0; way < 4; ++way) {
    uint8_t bytes[kFunctionSize];
    if (way < 2) emit(writable, way);
    if (way == 2) CHECK(pwrite(file, emit(bytes, way), sizeof bytes, 0) > 0);
    if (way == 3) IN_CHILD("writer", emit(writable, way));
    printf("%d %d\n", call(shared), call(private));
  }
}

SCENARIO(system_v_segment) {
  const int segment = shmget(IPC_PRIVATE, kPage, 0700);
  uint8_t* writable = shmat(segment, NULL, 0);
  uint8_t* executable = shmat(segment, NULL, SHM_EXEC | SHM_RDONLY);
  CHECK(shmctl(segment, IPC_RMID, NULL) == 0);
  for (int version = 0; version < 2; ++version) {
    emit(writable, version);
    SHOW(call(executable));
  }
  shmdt(executable);
  IN_CHILD("detached", call(executable));
}

SCENARIO(discarded_copy_shows_the_file_again) {
  uint8_t bytes[kFunctionSize];
  write_file("code", emit(bytes, 1), sizeof bytes, 0644);
  uint8_t* page = mmap(NULL, kPage, kReadWrite, MAP_PRIVATE, open("code", O_RDONLY), 0);
  emit(page, 2);
  if (mprotect(page, kPage, PROT_READ | PROT_EXEC) != 0) page = emit(map_pages(1, kAnyAccess), 2);
  SHOW(call(page));
  madvise(page, kPage, MADV_DONTNEED);
  IN_CHILD("discarded", SHOW(call(page)));
}

SCENARIO(code_in_the_heap) {
  for (int round = 0; round < 2; ++round) {
    uint8_t* page = (uint8_t*)(((uintptr_t)sbrk(3 * kPage) + kPage) & -kPage);
    IN_CHILD("fresh", call(emit(page, 0)));
    CHECK(mprotect(page, kPage, kAnyAccess) == 0);
    heat(emit(page, round));
    SHOW(call(page));
    sbrk(-3 * kPage);
    IN_CHILD("given back", call(page));
  }
}

SCENARIO(reading_implies_executing) {
  // A container's seccomp filter may refuse, natively too.
  personality(READ_IMPLIES_EXEC);
  IN_CHILD("mapped", SHOW(call(emit(map_pages(1, kReadWrite), 1))));
  uint8_t* page = emit(map_pages(1, PROT_WRITE), 2);
  IN_CHILD("write only", call(page));
  mprotect(page, kPage, PROT_READ);
  IN_CHILD("protected", SHOW(call(page)));
}

SCENARIO(protection_that_fails_half_way) {
  uint8_t* pages = emit(map_pages(2, kReadWrite), 1);
  munmap(pages + kPage, kPage);
  SHOW(mprotect(pages, 2 * kPage, PROT_READ | PROT_EXEC));
  IN_CHILD("executable", SHOW(call(pages)));
  SHOW(call(pages));
  SHOW(mprotect(pages, 2 * kPage, PROT_READ));
  IN_CHILD("not executable", call(pages));
}

__attribute__((noinline)) static int own_text(void) {
  int value;
  __asm__ volatile("own_operand: mov $1, %0" : "=a"(value));
  return value;
}

SCENARIO(own_text_is_patched) {
  extern uint8_t own_operand[];
  SHOW(own_text());
  CHECK(mprotect((void*)((uintptr_t)own_operand & -kPage), 2 * kPage, kAnyAccess) == 0);
  own_operand[1] = 2;
  SHOW(own_text());
}

static void try_call(const char* label, const void* code) { IN_CHILD(label, SHOW(call(code))); }

// Where the kernel is too old for one of these, it fails natively too.
SCENARIO(advice_takes_code_away) {
  enum { kInstallGuard = 102 };
  const int pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0);
  const int advice[] = {MADV_WIPEONFORK, MADV_DONTFORK, kInstallGuard, MADV_DONTNEED};
  for (int way = 0; way < 4; ++way) {
    uint8_t* page = emit(map_pages(1, kReadWrite), way);
    mprotect(page, kPage, PROT_READ | PROT_EXEC);
    SHOW(call(page));
    const struct iovec whole = {page, kPage};
    if (way < 3) SHOW(madvise(page, kPage, advice[way]));
    if (way == 3) SHOW(syscall(SYS_process_madvise, pidfd, &whole, 1, advice[way], 0));
    if (way < 2) SHOW(call(page));
    try_call("after the advice", page);
  }
}

SCENARIO(several_mappings_move_at_once) {
  uint8_t* from = map_pages(4, kReadWrite);
  uint8_t* to = map_pages(4, PROT_NONE);
  for (int page = 0; page < 4; ++page) emit(from + page * kPage, page);
  mprotect(from, kPage, PROT_READ | PROT_EXEC);
  mprotect(from + 2 * kPage, kPage, kAnyAccess);
  SHOW(mremap(from, 4 * kPage, 4 * kPage, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
  for (int page = 0; page < 4; ++page) try_call("moved", to + page * kPage);
  IN_CHILD("changed", call(to + 2 * kPage); SHOW(call(emit(to + 2 * kPage, 7))));
}

// The runtime knows nothing of this call.
SCENARIO(the_kernel_maps_code_by_itself) {
  enum { kMapVdso = 0x2003, kRoom = 64 };
  const uintptr_t old = getauxval(AT_SYSINFO_EHDR);
  const uintptr_t to_time =
      (uintptr_t)dlsym(dlopen("linux-vdso.so.1", RTLD_NOW), "__vdso_time") - old;
  uint8_t* room = map_pages(kRoom, PROT_NONE);
  munmap(room, kRoom * kPage);
  FILE* maps = fopen("/proc/self/maps", "r");
  uintptr_t lowest = old;
  uintptr_t end = old;
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
    char* rest;
    const uintptr_t begin = strtoul(line, &rest, 16);
    if (strstr(line, "[vvar") != NULL && begin < lowest) lowest = begin;
    if (strstr(line, "[vdso]") != NULL) end = strtoul(rest + 1, NULL, 16);
  }
  munmap((void*)lowest, end - lowest);
  const int mapped = syscall(SYS_arch_prctl, kMapVdso, room) > 0;
  SHOW(mapped);
  if (mapped) SHOW(((long (*)(void*))(room + (old - lowest) + to_time))(NULL) > 0);
}

enum { kManyFunctions = 40000 };

static void* call_many(void* functions) {
  long sum = 0;
  for (int at = 0; at < 2 * kManyFunctions; ++at) {
    sum += call((uint8_t*)functions + at % kManyFunctions * 8);
  }
  return (void*)sum;
}

// Their translations fill a small cache many times over.
UNLISTED(much_code_in_threads) {
  uint8_t* functions = map_pages(kManyFunctions * 8 / kPage + 1, kReadWrite);
  for (int at = 0; at < kManyFunctions; ++at) emit(functions + at * 8, at);
  mprotect(functions, kManyFunctions * 8, PROT_READ | PROT_EXEC);
  start_thread(sleep_for_ever, NULL);
  pthread_t threads[3];
  for (int at = 0; at < 3; ++at) threads[at] = start_thread(call_many, functions);
  for (int at = 0; at < 3; ++at) SHOW(join(threads[at]));
}
