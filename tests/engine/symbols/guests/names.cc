// Functions with all kinds of name. Each is called once, unless its test says otherwise.
#include <cstdio>
#include <cstring>
#include <string>
#define F __attribute__((noinline))

volatile int v;
namespace {
F void hidden() { v++; }
}
namespace app {
F static void local() { v += 2; }
F void puts() { v += 3; }
struct Parser {
    F Parser() { v += 4; }
    F ~Parser() { v += 5; }
    F void run() { v += 6; }
    F void run() const { v += 7; }
    F void run(int, ...) { v += 8; }
    F Parser &operator=(int) { return v += 9, *this; }
    F bool operator<(const Parser &) { return v += 10, true; }
    F void operator,(int) { v += 11; }
    F void operator()() { v += 12; }
    F operator bool() { return v += 13, true; }
};
template <class A, int N> F A scaled(A a) { return v += N, a; }
}
F bool operator==(app::Parser &, int) { return v += 14, true; }
F std::string text() { return "x"; }
static inline __attribute__((always_inline)) void only_inlined() { v += 15; }
void public_but_inlined() { v += 23; }

extern "C" {
F void odd() __asm__("\"a=b\"");
F void odd() { v += 16; }
F void outlined() __asm__("outlined..1");
F void outlined() { v += 17; }
F void b() { v += 18; }
static F __attribute__((optimize("O3"))) void cloned(int n) { while (n--) v += 19; }
F __attribute__((cold)) void rare() { v += 20; }
F void split(int n) { if (n) rare(), rare(); v += 21; }
static F void chosen() { v += 22; }
static void (*choose())() { return chosen; }
void indirect() __attribute__((ifunc("choose")));
}

int main()
{
    hidden(), app::local(), app::puts(), std::puts("");
    {
        app::Parser p;
        p.run(), static_cast<const app::Parser &>(p).run(), p.run(1, 2);
        p = 1, v = p < p, (p, 1), p(), v = bool(p), v = p == 1;
    }
    app::scaled<int, 1>(v), app::scaled<std::pair<int, char> *, 2>(nullptr);
    [](int a) F { v += a; }(v);
    text(), only_inlined(), public_but_inlined(), odd(), outlined(), b(), cloned(1000);
    split(v), split(v = 0), indirect(), indirect();
    v = 0;
    std::strlen(&"word"[v]) + std::strlen(&"words"[v]) == 9 || (v = 1);
    return v;
}
