// Calls `own`, `other` and `linked` 8,000 times each: before the forks, in two children, in four threads and in a
// destructor. Calls `loaded` 1,000 times in each of two loads of its library.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void own(int), other(int), linked(int);
static pid_t parent;

static void *work(void *unused) {
  for (int i = 0; i < 1000; i++) own(i), other(i), linked(i);
  return unused;
}

__attribute__((destructor)) static void last(void) {
  if (getpid() == parent) work(0);
}

int main(void) {
  parent = getpid();
  work(0);
  if (fork() == 0) work(0), exit(0);
  if (fork() == 0) work(0), _exit(0);
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  for (int load = 0; load < 2; load++) {
    void *library = dlopen("./loaded.so", RTLD_NOW);
    void (*loaded)(int) = dlsym(library, "loaded");
    for (int i = 0; i < 1000; i++) loaded(i);
    dlclose(library);
  }
  while (wait(0) > 0) {}
  puts("done");
}
