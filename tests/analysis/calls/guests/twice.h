static inline __attribute__((always_inline)) long twice(long value) {
    return value + value;
}
