// Calls `own` 1,000 times, and ends as its argument says.
#include <signal.h>
#include <string.h>
#include <unistd.h>

void own(int);

int main(int argc, char **argv) {
  const char *how = argc > 1 ? argv[1] : "return";
  if (!strcmp(how, "daemon") && daemon(0, 1)) return 1;
  for (int i = 0; i < 1000; i++) own(i);
  if (!strcmp(how, "_exit")) _exit(0);
  if (!strcmp(how, "exec")) execlp("true", "true", NULL);
  if (!strcmp(how, "failed-exec")) execl("./missing", "missing", NULL);
  if (!strcmp(how, "chdir")) return chdir("elsewhere");
  if (!strcmp(how, "kill")) raise(SIGKILL);
}
