"""The spans that mark a Java runtime's stop-the-world pauses and its collections."""

from blockwatt.engine.options import COLLECTION, PAUSE, GuestOptions, SpanRule

_RULES = (
    SpanRule(PAUSE, "dvmSuspendAllThreads", "dvmResumeAllThreads"),
    SpanRule(PAUSE, "art::ThreadList::SuspendAll", "art::ThreadList::ResumeAll"),
    SpanRule(PAUSE, "SafepointSynchronize::begin", "SafepointSynchronize::end"),
    # These may run beside the application, so their cost is that of their own thread.
    SpanRule(COLLECTION, "dvmCollectGarbageInternal"),
    SpanRule(COLLECTION, "art::gc::collector::GarbageCollector::Run"),
    # One for each number in HotSpot's log. Its collectors hand their work to other threads.
    *(
        SpanRule(COLLECTION, function, whole_process=True)
        for function in (
            "DefNewGeneration::collect",
            "TenuredGeneration::collect",
            "G1CollectedHeap::do_collection_pause_at_safepoint_helper",
            "G1FullCollector::collect",
        )
    ),
    SpanRule(COLLECTION, "G1ConcurrentMarkThread::concurrent_mark_cycle_do"),
    SpanRule(COLLECTION, "G1ConcurrentMarkThread::concurrent_undo_cycle_do"),
)


def span_rules(options: GuestOptions) -> tuple[SpanRule, ...]:
    """The user's, and the built-in ones whose names the user has not taken."""
    taken = {rule.name for rule in options.spans}
    wanted = options.calls or options.pauses
    return (*options.spans, *(rule for rule in _RULES if wanted and rule.name not in taken))
