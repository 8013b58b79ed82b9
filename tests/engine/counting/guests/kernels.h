/* Ordinary compiled code: loops, recursion, jump tables, indirect calls and floating point. */
static u32 keys[600];

OWN static u32 own_random(void)
{
    static u32 state = 1;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

OWN static u32 own_sort(void)
{
    for (int i = 0; i < 200; i++) {
        u32 key = own_random();
        int j = i;
        for (; j && keys[j - 1] > key; j--)
            keys[j] = keys[j - 1];
        keys[j] = key;
    }
    return keys[100];
}

OWN static u32 own_fibonacci(u32 n)
{
    return n < 2 ? n : own_fibonacci(n - 1) + own_fibonacci(n - 2);
}

OWN static u32 own_recurse(void)
{
    return own_fibonacci(14);
}

OWN static u32 own_interpret(void)
{
    u64 value = 1;
    for (int i = 0; i < 1000; i++)
        switch (own_random() & 7) {
        case 0: value += i; break;
        case 1: value *= 0x9e3779b9; break;
        case 2: value ^= value >> 33; break;
        case 3: value = value & 1 ? value + 7 : value - 9; break;
        case 4: value -= keys[i & 127]; break;
        case 5: value = ~value; break;
        case 6: value += own_random() % 1000; break;
        default: value = value << (i & 31) | 1;
        }
    return value ^ value >> 32;
}

OWN static u32 own_mandelbrot(void)
{
    u32 steps = 0;
    for (double y = -1; y < 1; y += 0.25)
        for (double x = -2; x < 0.5; x += 0.125) {
            double re = 0, im = 0;
            for (int i = 0; i < 20 && re * re + im * im < 4; i++, steps++) {
                double next = re * re - im * im + x;
                im = 2 * re * im + y;
                re = next;
            }
        }
    return steps;
}

OWN static u32 own_kernels(void)
{
    static u32 (*volatile all[])(void) = {own_sort, own_recurse, own_interpret, own_mandelbrot};
    u32 sum = 0;
    for (int i = 0; i < 4; i++)
        sum = sum * 31 + all[i]();
    return sum;
}
