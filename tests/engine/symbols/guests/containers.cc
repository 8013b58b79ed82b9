// Counts numbers by their text, with containers and algorithms that are mostly inlined.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int main()
{
    std::vector<unsigned> numbers;
    for (unsigned i = 0, x = 1; i < 2000; i++)
        numbers.push_back(x = x * 1664525 + 1013904223);
    std::sort(numbers.begin(), numbers.end(), [](auto a, auto b) { return a % 1000 < b % 1000; });
    std::map<std::string, int> counts;
    for (unsigned number : numbers)
        counts[std::to_string(number % 499)]++;
    std::printf("%zu\n", counts.size());
}
