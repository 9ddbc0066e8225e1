//===- Tools.h - Entry points of the programs -------------------*- C++ -*-===//
//
// Each program is a function, so that the package can ship them all as one
// file that dispatches on its name.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TOOLS_TOOLS_H
#define FORSYDE_TOOLS_TOOLS_H

namespace forsyde {

int runF2cc(int argc, char **argv);
int runLspServer(int argc, char **argv);
int runOpt(int argc, char **argv);
int runTranslate(int argc, char **argv);

} // namespace forsyde

#endif // FORSYDE_TOOLS_TOOLS_H
