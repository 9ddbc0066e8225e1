//===- Permissive.cpp - What GCC takes under -fpermissive -----------------===//
//
// The patches call the functions of Headers/permissive.hpp.
//
//===----------------------------------------------------------------------===//

#include "Repairs.h"
#include "clang/AST/CanonicalType.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

using Patches = SmallVector<Patch, 2>;

/// Null unless that argument of the message is a type.
static QualType getType(const Diagnostic &info, unsigned index) {
  if (index >= info.getNumArgs() ||
      info.getArgKind(index) != DiagnosticsEngine::ak_qualtype)
    return {};
  return QualType::getFromOpaquePtr(
      llvm::bit_cast<void *>(uintptr_t(info.getRawArg(index))));
}

static bool isPermitted(QualType from, QualType to) {
  if (from.isNull() || to.isNull())
    return false;
  if (to->isEnumeralType())
    return !to->isScopedEnumeralType() && from->isArithmeticType();
  if (!from->canDecayToPointerType() && !from->isPointerType())
    return from->isIntegerType() && to->isPointerType();
  if (!to->isPointerType())
    return to->isIntegerType();
  if (from->isFunctionType() || from->isFunctionPointerType())
    return true;
  const clang::Type *a = from->getPointeeOrArrayElementType(),
                    *b = to->getPointeeOrArrayElementType();
  while ((a->isPointerType() || a->isArrayType()) ||
         (b->isPointerType() || b->isArrayType())) {
    if (a->isVoidType() || b->isVoidType())
      return true;
    a = a->getPointeeOrArrayElementType();
    b = b->getPointeeOrArrayElementType();
  }
  const CXXRecordDecl *base = a->getAsCXXRecordDecl(),
                      *derived = b->getAsCXXRecordDecl();
  auto getWidth = [](const clang::Type *type) {
    std::string name = QualType(type, 0).getCanonicalType().getAsString();
    return name.substr(name.rfind(' ') + 1);
  };
  return a->isVoidType() || b->isVoidType() ||
         a->getCanonicalTypeUnqualified() == b->getCanonicalTypeUnqualified() ||
         (a->isIntegerType() && b->isIntegerType() &&
          getWidth(a) == getWidth(b)) ||
         (base && derived && derived->hasDefinition() &&
          derived->isDerivedFrom(base));
}

/// The words that spell `range`, even within a macro's definition.
static std::vector<Word> getSpelling(CharSourceRange range,
                                     const SourceManager &sources,
                                     const LangOptions &language) {
  CharSourceRange inFile = Lexer::makeFileCharRange(range, sources, language);
  if (inFile.isValid()) {
    std::vector<Word> words =
        readWords(inFile.getBegin(), sources, [&](const Word &it) {
          return it.loc.getLocWithOffset(int(it.text.size())) >=
                 inFile.getEnd();
        });
    llvm::erase_if(words,
                   [&](const Word &it) { return it.loc >= inFile.getEnd(); });
    return words;
  }
  if (range.isInvalid() ||
      !sources.isWrittenInSameFile(range.getBegin(), range.getEnd()))
    return {};
  return readWords({sources.getSpellingLoc(range.getBegin()),
                    sources.getSpellingLoc(range.getEnd())},
                   sources);
}

static Patches wrap(Words words, StringRef function) {
  if (words.empty() || words[0].text == "forsyde_support")
    return {};
  return {{words[0].loc, 0, (" forsyde_support::" + function + "(").str()},
          {words.back().loc.getLocWithOffset(int(words.back().text.size())), 0,
           ")"}};
}

/// Of `(T)x`, `T(x)` or `reinterpret_cast<T>(x)`.
static Words getOperand(Words cast) {
  if (cast.get(0).is(tok::l_paren))
    return cast.between(cast.findClosing(0) + 1, cast.size());
  for (size_t at : llvm::seq(cast.size()))
    if (cast[at].is(tok::l_paren) && cast.findClosing(at) + 1 == cast.size())
      return cast.between(at + 1, cast.size() - 1);
  return {};
}

/// Loosens an argument, counted from 1, of the call that starts at `callee`.
static Patches loosenArgument(SourceLocation callee, uint64_t number,
                              const SourceManager &sources) {
  int depth = 0;
  std::vector<Word> words =
      readWords(sources.getSpellingLoc(callee), sources, [&](const Word &it) {
        depth += it.is(tok::l_paren) - it.is(tok::r_paren);
        return depth <= 0 && it.is(tok::r_paren, tok::semi);
      });
  auto open =
      llvm::find_if(words, [](const Word &it) { return it.is(tok::l_paren); });
  if (words.empty() || !words[0].isName())
    return {};
  std::vector<Words> arguments =
      Words(words).getArguments(open - words.begin());
  return number - 1 < arguments.size() ? wrap(arguments[number - 1], "loosen")
                                       : Patches();
}

Patches systemc::permit(const Diagnostic &info, SourceLocation error,
                        const LangOptions &language) {
  if (!info.hasSourceManager() || !language.CPlusPlus)
    return {};
  const SourceManager &sources = info.getSourceManager();
  auto getRange = [&] {
    return info.getNumRanges() == 0
               ? std::vector<Word>()
               : getSpelling(info.getRange(0), sources, language);
  };
  auto loosenIf = [&](bool condition) {
    return condition ? wrap(getRange(), "loosen") : Patches();
  };
  switch (info.getID()) {
  case diag::err_init_conversion_failed:
    return loosenIf(isPermitted(getType(info, 3), getType(info, 1)));
  case diag::err_typecheck_convert_discards_qualifiers:
  case diag::err_typecheck_convert_incompatible:
  case diag::err_typecheck_convert_incompatible_function_pointer:
  case diag::err_typecheck_convert_incompatible_pointer:
  case diag::err_typecheck_convert_incompatible_pointer_sign:
  case diag::err_typecheck_convert_int_pointer:
  case diag::err_typecheck_convert_pointer_int:
  case diag::err_nested_pointer_qualifier_mismatch:
    // An assignment names its target first.
    return loosenIf(isPermitted(getType(info, 1), getType(info, 0)));
  case diag::note_ovl_candidate_bad_cvr:
    if (!getType(info, 3)->isPointerType() && !getType(info, 3)->isArrayType())
      return {};
    return loosenArgument(error, info.getRawArg(5), sources);
  case diag::note_ovl_candidate_bad_conv:
    if (info.getRawArg(5) || !isPermitted(getType(info, 3), getType(info, 4)))
      return {};
    return loosenArgument(error, info.getRawArg(6), sources);
  case diag::note_ovl_candidate_bad_base_to_derived_conv:
    if (!isPermitted(getType(info, 4), getType(info, 5)))
      return {};
    return loosenArgument(error, info.getRawArg(6), sources);
  case diag::err_member_function_call_bad_cvr: {
    std::vector<Word> object = getRange();
    // Without an object, the range is that of the function's name.
    if (object.size() == 1 && info.getRawArg(0) != 0 &&
        StringRef(object[0].text.end()).ltrim().starts_with("("))
      return {{object[0].loc, 0, " forsyde_support::unlock(this)->"}};
    return wrap(object, "unlock");
  }
  case diag::err_bad_reinterpret_cast_small_int:
    return wrap(getOperand(getRange()), "narrow");
  case diag::warn_int_to_pointer_cast:
  case diag::warn_int_to_void_pointer_cast:
    return wrap(getOperand(getRange()), "widen");
  case diag::err_found_in_dependent_base:
    return {{sources.getSpellingLoc(info.getLocation()), 0, "this->"}};
  case diag::err_member_extra_qualification: {
    Patches patches;
    for (const FixItHint &hint : info.getFixItHints())
      if (CharSourceRange range =
              Lexer::makeFileCharRange(hint.RemoveRange, sources, language);
          range.isValid())
        patches.push_back({range.getBegin(),
                           sources.getFileOffset(range.getEnd()) -
                               sources.getFileOffset(range.getBegin()),
                           hint.CodeToInsert});
    return patches;
  }
  default:
    return {};
  }
}
