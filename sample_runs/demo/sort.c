/* Sorts the same keys by quicksort and by merge sort. */
#include "demo.h"

enum { KEYS = 8192 };
static uint32_t quick[KEYS], merged[KEYS], spare[KEYS];

NAMED static void quicksort(uint32_t *low, uint32_t *high)
{
    while (low < high) {
        uint32_t pivot = low[(high - low) / 2], *left = low, *right = high;
        while (left <= right) {
            while (*left < pivot)
                left++;
            while (*right > pivot)
                right--;
            if (left <= right) {
                uint32_t held = *left;
                *left++ = *right;
                *right-- = held;
            }
        }
        quicksort(low, right);
        low = left;
    }
}

NAMED static void merge(uint32_t *keys, int half, int count)
{
    for (int i = 0; i < half; i++)
        spare[i] = keys[i];
    for (int left = 0, right = half; left < half;) {
        uint32_t *out = &keys[left + right - half];
        *out = right < count && keys[right] < spare[left] ? keys[right++] : spare[left++];
    }
}

NAMED static void merge_sort(uint32_t *keys, int count)
{
    if (count < 2)
        return;
    merge_sort(keys, count / 2);
    merge_sort(keys + count / 2, count - count / 2);
    merge(keys, count / 2, count);
}

bool sort_job(uint32_t *median)
{
    for (int i = 0; i < KEYS; i++)
        quick[i] = merged[i] = next_random() % 1000000;
    quicksort(quick, quick + KEYS - 1);
    merge_sort(merged, KEYS);
    *median = quick[KEYS / 2];
    for (int i = 0; i < KEYS; i++)
        if (quick[i] != merged[i] || (i && quick[i - 1] > quick[i]))
            return false;
    return true;
}
