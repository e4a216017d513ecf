// Lists C and C++ tokens with clang's raw lexer, in the format that check.py describes.
// Its arguments go to clang, as in `-xc++ -std=c++17`.
#include <clang-c/Index.h>
#include <stdio.h>
#include <string.h>

int main(int argc, const char **argv) {
    CXIndex index = clang_createIndex(0, 0);
    char path[4096];
    while (fgets(path, sizeof path, stdin)) {
        path[strcspn(path, "\n")] = 0;
        CXTranslationUnit unit = clang_parseTranslationUnit(
            index, path, argv + 1, argc - 1, NULL, 0,
            CXTranslationUnit_SingleFileParse | CXTranslationUnit_SkipFunctionBodies);
        CXFile file = clang_getFile(unit, path);
        size_t size;
        clang_getFileContents(unit, file, &size);
        CXSourceRange all = clang_getRange(clang_getLocationForOffset(unit, file, 0),
                                           clang_getLocationForOffset(unit, file, size));
        CXToken *tokens;
        unsigned count;
        clang_tokenize(unit, all, &tokens, &count);
        for (unsigned i = 0; i < count; i++) {
            CXString text = clang_getTokenSpelling(unit, tokens[i]);
            int is_comment = clang_getTokenKind(tokens[i]) == CXToken_Comment;
            printf("%c%s\xff", is_comment ? '-' : '+', clang_getCString(text));
            clang_disposeString(text);
        }
        putchar(0xfe);
        clang_disposeTokens(unit, tokens, count);
        clang_disposeTranslationUnit(unit);
    }
}
