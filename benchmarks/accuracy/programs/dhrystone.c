/* Runs the Dhrystone 2.1 that U-Boot carries. */
void dhry(int runs);

int main(void) {
    dhry(ROUNDS);
    return 0;
}
