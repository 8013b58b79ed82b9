/* Short cuts for the commonest floating-point arithmetic. */
#pragma once

void floats_install(void);
