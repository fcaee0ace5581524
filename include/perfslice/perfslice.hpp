// RAII classes and exceptions for perfslice.h, in C++11. Without optimisation, the few instructions
// that pass `this` are counted; the C macros, used with handle(), are exact even then.
#ifndef PERFSLICE_PERFSLICE_HPP
#define PERFSLICE_PERFSLICE_HPP

#include <perfslice/perfslice.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#define PERFSLICE_INLINE_ inline __attribute__((always_inline))

namespace perfslice {
inline namespace v1 {

class Failure : public std::runtime_error {
 public:
  explicit Failure(int result) : std::runtime_error(perfslice_error()), error_number_(-result) {}

  int error_number() const { return error_number_; }

 private:
  int error_number_;
};

namespace detail {
PERFSLICE_INLINE_ int checked(int result) {
  if (result < 0) throw Failure(result);
  return result;
}
}  // namespace detail

struct Value {
  uint64_t count;
  std::string name;
  perfslice_origin origin;
  uint32_t notes;
};

class Counters {
 public:
  explicit Counters(const std::string& events) {
    detail::checked(perfslice_open(&handle_, events.c_str()));
  }
  Counters(Counters&& other) noexcept { std::swap(handle_, other.handle_); }
  Counters& operator=(Counters&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Counters() { perfslice_close(handle_); }

  PERFSLICE_INLINE_ void start() { perfslice_start(handle_); }
  PERFSLICE_INLINE_ void stop() { perfslice_stop(handle_); }
  PERFSLICE_INLINE_ void resume() { perfslice_resume(handle_); }

  // This allocates, and running counters count the allocation.
  std::vector<Value> read() const {
    std::vector<perfslice_value> raw(
        static_cast<size_t>(detail::checked(perfslice_read(handle_, nullptr, 0))));
    detail::checked(perfslice_read(handle_, raw.data(), raw.size()));
    std::vector<Value> values;
    for (const perfslice_value& each : raw) {
      values.push_back(
          {each.count, each.name, static_cast<perfslice_origin>(each.origin), each.notes});
    }
    return values;
  }

  // The counts of one call of `work`.
  template <typename Work>
  std::vector<Value> measure(Work&& work) {
    start();
    work();
    stop();
    return read();
  }

  perfslice_counters* handle() const { return handle_; }

 private:
  perfslice_counters* handle_ = nullptr;
};

// The destructor cancels the alarm, and must run in the thread that set it.
class Alarm {
 public:
  // Borrows `callback`, which takes the count and the address, and must not throw.
  template <typename Callback>
  PERFSLICE_INLINE_ Alarm(uint64_t count, const char* event, perfslice_repetition repetition,
                          Callback* callback)
      : number_(detail::checked(perfslice_call_after(count, event, repetition, call<Callback>,
                                                     const_cast<void*>(address_of(callback))))) {}
  PERFSLICE_INLINE_ Alarm(uint64_t count, const char* event, perfslice_repetition repetition,
                          int signal_number)
      : number_(detail::checked(perfslice_signal_after(count, event, repetition, signal_number))) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  PERFSLICE_INLINE_ ~Alarm() { perfslice_cancel(number_); }

 private:
  static const void* address_of(const void* object) { return object; }
  template <typename Callback>
  static void call(uint64_t count, uintptr_t address, void* data) noexcept {
    (*static_cast<Callback*>(data))(count, address);
  }

  int number_;
};

PERFSLICE_INLINE_ void mark(const char* name) { perfslice_mark(name); }

class Region {
 public:
  PERFSLICE_INLINE_ explicit Region(const char* name) { perfslice_region_begin(name); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  PERFSLICE_INLINE_ ~Region() { perfslice_region_end(); }
};

// Calls `visit` with each perfslice_entry. An exception from it ends the replay, and is rethrown.
template <typename Visit>
void replay(const std::string& path, Visit visit) {
  struct Visitor {
    Visit& visit;
    std::exception_ptr thrown;

    static int call(const perfslice_entry* entry, void* data) {
      Visitor& self = *static_cast<Visitor*>(data);
      try {
        self.visit(*entry);
      } catch (...) {
        self.thrown = std::current_exception();
      }
      return self.thrown ? 1 : 0;
    }
  } visitor{visit, nullptr};
  const int result = perfslice_replay(path.c_str(), Visitor::call, &visitor);
  if (visitor.thrown) std::rethrow_exception(visitor.thrown);
  detail::checked(result);
}

}  // namespace v1
}  // namespace perfslice

#undef PERFSLICE_INLINE_

#endif
