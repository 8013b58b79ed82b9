/* Prints what a program can learn of its core. */
#include <stdio.h>
#include <sys/auxv.h>

#define SHOW(name) ({ unsigned long value; asm volatile("mrs %0, " #name : "=r"(value)); printf(#name " %lx\n", value); })

int main(void) {
    printf("hwcap %lx\n", getauxval(AT_HWCAP));
    SHOW(midr_el1), SHOW(mpidr_el1), SHOW(revidr_el1), SHOW(ctr_el0), SHOW(dczid_el0);
    SHOW(id_aa64isar0_el1), SHOW(id_aa64isar1_el1), SHOW(id_aa64pfr0_el1), SHOW(id_aa64pfr1_el1);
    SHOW(id_aa64dfr0_el1), SHOW(id_aa64mmfr1_el1), SHOW(s3_0_c0_c7_7);
    FILE *file = fopen("/proc/cpuinfo", "r");
    for (int c; (c = getc(file)) != EOF;) putchar(c);
}
