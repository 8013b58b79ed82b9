// Functions with the names that Dalvik and ART give theirs.
#include <cstdio>
#define APART __attribute__((noipa))

static volatile int sink;
APART static void spin(int turns) { for (int i = 0; i < turns; i++) sink = i; }

enum SuspendCause { FOR_GC };
struct GcSpec;
APART void dvmSuspendAllThreads(SuspendCause) { sink = 1; }
APART void dvmResumeAllThreads(SuspendCause) { sink = 2; }
APART void dvmCollectGarbageInternal(const GcSpec *)
{
    for (int stop = 0; stop < 2; stop++) {
        dvmSuspendAllThreads(FOR_GC);
        spin(10000);
        dvmResumeAllThreads(FOR_GC);
        spin(5000);
    }
}

namespace art {
struct ThreadList {
    APART void SuspendAll() { sink = 3; }
    APART void SuspendAllDaemonThreads() { sink = 4; }
    APART void ResumeAll() { sink = 5; }
} threads;
namespace gc::collector {
struct GarbageCollector {
    APART void Run(int, bool) { threads.SuspendAll(); spin(20000); threads.ResumeAll(); sink = 6; }
} collector;
}
}

int main()
{
    art::threads.SuspendAllDaemonThreads();
    for (int i = 0; i < 3; i++) {
        dvmCollectGarbageInternal(nullptr);
        spin(10000);
    }
    for (int i = 0; i < 2; i++) {
        art::gc::collector::collector.Run(0, false);
        spin(20000);
    }
}
