#include "bare.h"
#include "kernels.h"

static u32 run(void)
{
    return own_kernels();
}
