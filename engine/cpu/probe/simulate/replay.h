/* Leaves full simulation, and comes back to it with every unit up to date. */
#pragma once
#include "units.h"

/* Keeps what it takes to replay a block from its id. */
void replay_learn(Simulation *simulation, const Block *block, uint64_t pc);
/* From now on the outer levels have sampled sets, and a trail is kept. Gives how many sets each
 * stands for.
 */
unsigned replay_begin_trail(Simulation *simulation, bool skims_warm, bool has_tracks);
/* Shows the trail to the units, which count nothing, and goes on with all sets. Gives how many
 * visits and blocks that took.
 */
size_t replay_trail(Simulation *simulation);
