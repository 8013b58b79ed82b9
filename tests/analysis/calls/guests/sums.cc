// Prints a sum, by way of a template, a virtual call, an inlined function and a library.
#include <cstdio>

#include "twice.h"

namespace geo {
struct Shape {
    virtual long area(long side) const = 0;
};
struct Square : Shape {
    long area(long side) const override {
        return side * side;  // 1000 times
    }
};
template <class T> T total(const Shape &shape, T sides) {
    T sum = 0;
    for (T side = 0; side < sides; side++)
        sum += twice(shape.area(side));
    return sum;
}
}  // namespace geo

int main() {
    printf("%ld\n", geo::total(geo::Square(), 1000L));
    return 0;
}
