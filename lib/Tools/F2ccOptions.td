//===- F2ccOptions.td - The flags of f2cc 0.1 --------------*- tablegen -*-===//

include "llvm/Option/OptParser.td"

// `-short VALUE` or `--long=VALUE`.
multiclass Valued<string short, string long> {
  def "" : Joined<["--"], long # "=">;
  def _short : Separate<["-"], short>, Alias<!cast<Option>(NAME)>;
}

multiclass Switch<string short, string long> {
  def "" : Flag<["--"], long>;
  def _short : Flag<["-"], short>, Alias<!cast<Option>(NAME)>;
}

defm platform : Valued<"tp", "target-platform">;
defm output : Valued<"o", "output-file">;
defm log_file : Valued<"lf", "log-file">;
defm log_level : Valued<"ll", "log-level">;
defm no_coalescing : Switch<"no-pc", "no-process-coalescing">;
defm shared_inputs : Switch<"use-sm-i", "use-shared-memory-for-input">;
defm version : Switch<"v", "version">;
defm help : Switch<"h", "help">;
