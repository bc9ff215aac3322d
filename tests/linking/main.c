// Checks library.c, whether that is linked in or loaded.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

extern int counter;
extern long zeros[1000];
extern const char *const words[];
extern char order[];
extern __thread long general;
__attribute__((common)) int shared_common;
int has_absent(void), bump(int), bump_alias(int), call_overridden(void), chosen(int), sum_registry(void);
int dispatch(int, int), interpret(const char *), (*address_of_bump(void))(int);
double scale(double);
long step_thread(void);

__thread __attribute__((tls_model("local-exec"))) int own = 9;

int overridden(void) { return 2; }

static int failures;
#define CHECK(condition) (condition) || (printf("line %d\n", __LINE__), failures++)

static void *thread(void *unused) {
    CHECK(step_thread() == 106);
    CHECK(step_thread() == 109);
    CHECK(general == 102 && own++ == 9);
    return unused;
}

int main(void) {
    CHECK(bump(1) == 48 && bump_alias(2) == 57 && counter == 57);
    CHECK(address_of_bump() == bump && address_of_bump()(0) == 64);
    CHECK(zeros[999] == 0 && shared_common == 0 && !strcmp(words[2], "two"));
    CHECK(!has_absent());
    CHECK(call_overridden() == 20);
    CHECK(chosen(4) == 15);
    CHECK(!strcmp(order, "abc"));
    CHECK(sum_registry() == 11);
    static const int dispatched[] = {85, 63, 28, 17, 84, 3, -21, 4, 0};
    for (int which = 0; which < 9; which++) CHECK(dispatch(which, 21) == dispatched[which]);
    CHECK(interpret("1121220") == 20);
    CHECK(scale(0) == 0.1 && scale(8) == 10.1);
    thread(0);
    pthread_t other;
    CHECK(!pthread_create(&other, 0, thread, 0) && !pthread_join(other, 0));
    CHECK(own == 10);
    return failures;
}
