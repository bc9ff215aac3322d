// A spread of C++ whose IR has changed between releases of LLVM. It prints what it computes.
#include <coroutine>
#include <stdarg.h>
#include <stdio.h>
#include <typeinfo>

struct Large { long words[20]; };
struct Noisy {
    const char *name;
    ~Noisy() { printf("~%s ", name); }
};
struct Root {
    long root = 1;
    virtual ~Root() {}
};
struct Left : virtual Root { virtual long left() { return root; } };
struct Right : virtual Root {
    virtual long sum(int count, ...) = 0;
    virtual long last(Large large) = 0;
};
// The thunks for `Right` have to pass on unnamed arguments and arguments in memory.
struct Both : Left, Right {
    long own = 100;
    long sum(int count, ...) override;
    long last(Large large) override;
};
long Both::sum(int count, ...) {
    va_list list;
    va_start(list, count);
    long total = own;
    while (count--) total += va_arg(list, long), total += va_arg(list, double);
    va_end(list);
    return total;
}
long Both::last(Large large) { return own + large.words[19]; }

struct Counter {
    struct promise_type {
        int value;
        Counter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(int next) { return value = next, std::suspend_always{}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};
static Counter count() {
    for (int i = 1; i < 4; i++) co_yield i;
}

template <class T> [[gnu::noinline]] void fail(T value) {
    Noisy noisy{"frame"};
    throw value;
}
inline int once() {
    static int value = printf("once ");
    return value;
}
thread_local Noisy per_thread{"thread"};

int main() {
    Right *volatile right = new Both;
    long (Left::*volatile member)() = &Left::left;
    printf("%ld ", right->sum(5, 1L, 2.0, 3L, 4.0, 5L, 6.0, 7L, 8.0, 9L, 10.0));
    Large large{};
    large.words[19] = 19;
    printf("%ld %ld %s ", right->last(large), (dynamic_cast<Left *>(right)->*member)(), typeid(*right).name());
    delete right;
    Counter counter = count();
    for (counter.handle(); !counter.handle.done(); counter.handle()) printf("%d ", counter.handle.promise().value);
    counter.handle.destroy();
    try {
        try {
            fail(once() + once());
        } catch (double) {
        } catch (...) {
            throw;
        }
    } catch (int value) {
        printf("%d %s ", value, per_thread.name);
    }
}
