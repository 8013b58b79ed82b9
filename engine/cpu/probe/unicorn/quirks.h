/* What Unicorn needs for one ISA alone. These are fields of an `Isa`. */
#pragma once
#include "isa.h"

ResumeAddress arm_resume_address;
WorkAround mips_work_around, x86_work_around;
/* Unicorn runs many VEX-coded instructions as their SSE forms, with wrong results. */
FindRefused i386_find_vex, x86_64_find_vex;
