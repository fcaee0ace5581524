// Threads and children that "job" starts do 30 units of work while it is open; 20 more are not its.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#ifdef WITH_LIBRARY
#include <perfslice/perfslice.h>
#else
#include "api/host.h"
#endif

namespace {

// Loading the library is millions of single steps.
void set_job_open(bool open) {
#ifdef WITH_LIBRARY
  open ? perfslice_region_begin("job") : perfslice_region_end();
#else
  using perfslice::wire::HostRequest;
  perfslice::wire::HostCall call{
      .request = open ? HostRequest::kBeginRegion : HostRequest::kEndRegion,
      .address = reinterpret_cast<uintptr_t>("job"),
      .size = 3};
  perfslice::api::call_host(call);
#endif
}

// A unit is a hundred page faults, and as many system calls.
void work_ten_units() {
  for (int page = 0; page < 1000; ++page) {
    *static_cast<volatile char*>(
        mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
  }
}

class Worker {
 public:
  Worker() {
    if (pipe(asked_) != 0 || pipe(done_) != 0) _exit(1);
    std::thread([this] {
      for (char turn = 0; read(asked_[0], &turn, 1) == 1;) {
        work_ten_units();
        if (write(done_[1], &turn, 1) != 1) _exit(1);
      }
    }).detach();
  }

  void have_work_done() const {
    char turn = 0;
    if (write(asked_[1], &turn, 1) != 1 || read(done_[0], &turn, 1) != 1) _exit(1);
  }

 private:
  int asked_[2] = {};
  int done_[2] = {};
};

}  // namespace

int main() {
  const Worker outside;
  set_job_open(true);
  const Worker inside;
  inside.have_work_done();
  outside.have_work_done();
  if (fork() == 0) {
    work_ten_units();
    _exit(0);
  }
  wait(nullptr);
  set_job_open(false);
  inside.have_work_done();
  set_job_open(true);
  inside.have_work_done();
  set_job_open(false);
  _exit(0);
}
