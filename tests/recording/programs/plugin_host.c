// plugin_host LIBRARY...: loads each in turn, runs its `spin` in a new thread, and unloads it.
#include <dlfcn.h>
#include <pthread.h>

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    void* library = dlopen(argv[index], RTLD_NOW);
    if (library == NULL) return 1;
    pthread_t thread;
    if (pthread_create(&thread, NULL, (void* (*)(void*))dlsym(library, "spin"), NULL) != 0)
      return 1;
    pthread_join(thread, NULL);
    dlclose(library);
  }
  return 0;
}
