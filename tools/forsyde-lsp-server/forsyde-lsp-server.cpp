#include "forsyde/Tools/Tools.h"

int main(int argc, char **argv) { return forsyde::runLspServer(argc, argv); }
