//===- Team.h - OpenMP's threads ----------------------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_TEAM_H
#define FORSYDE_LIB_RUNTIME_TEAM_H

/// `threads` or, if that is 0, as many as OpenMP would take; 1 without OpenMP.
int forsydeGetTeamSize(int threads);

/// Calls `body` on each thread of a team, whose size the function above gave.
/// Take the whole team, since libgomp ends the threads that a region omits.
void forsydeRunOnTeam(int size, void (*body)(void *), void *data);

/// The caller's place, from 0, in a team of several threads.
int forsydeGetThreadNumber(void);

#endif // FORSYDE_LIB_RUNTIME_TEAM_H
