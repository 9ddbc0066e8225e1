//===- Team.h - Threads that help the caller ----------------------*- C -*-===//
//
// The threads are our own, since OpenMP's do not suit a library. They hang in a
// forked child, and a region waits for each of them, however long it goes
// without a processor. Here the caller offers work, begins it at once, and
// waits only for the helpers that have taken some.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_TEAM_H
#define FORSYDE_LIB_RUNTIME_TEAM_H

#include "Watch.h"

/// `threads` or, if that is 0, OMP_NUM_THREADS or as many as can run at once.
int forsydeGetTeamSize(int threads);

/// Takes pieces of the work until none is left. `number` is the thread's place
/// in the team, and 0 for the caller.
typedef void TeamBody(void *data, int number);

/// Calls `body` on this thread, and on those of `size - 1` helpers that come in
/// time. Returns when they have all left it.
void forsydeRunOnTeam(int size, TeamBody *body, void *data, Watch *watch);

/// Takes the list of idle teams from the library, whose lock must be held.
struct Team *forsydeForgetTeams(void);
/// Ends the threads of such a list.
void forsydeDestroyTeams(struct Team *teams);

#endif // FORSYDE_LIB_RUNTIME_TEAM_H
