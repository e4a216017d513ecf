"""Every language that depthlens knows. Adding one takes an entry here and its grammar wheel."""

import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from ingest import IngestError
from ingest.lexicon import CHARACTER, ECMASCRIPT, SHEBANG, SLASHES, C, Lexicon, Quoted, string


@dataclass(frozen=True)
class Language:
    name: str
    label: str
    extensions: tuple[str, ...]
    stack_folder: str  # under data/ in The Stack
    grammar: str  # "module:function" of the tree-sitter grammar
    query: str = field(repr=False)  # captures each @type, and each @bracket of a generic type
    lexicon: Lexicon = field(repr=False)
    keywords: str = field(repr=False)  # reserved words; the grammar finds the contextual ones
    builtin_types: str = field(repr=False)
    builtin_names: str = field(default="", repr=False)
    operators: str = field(default="", repr=False)  # long ones that the grammar does not list
    macros: str = field(default="", repr=False)  # its group `macro` is hidden from the grammar
    aliases: tuple[str, ...] = ()
    default: bool = False  # one of the thesis's six

    def has_extension(self, path: str) -> bool:
        return path.lower().endswith(self.extensions)


_ANGLE_BRACKETS = '(type_arguments ["<" ">"] @bracket) (type_parameters ["<" ">"] @bracket)'
_GENERIC_TYPES = f"(type_identifier) @type {_ANGLE_BRACKETS}"
_C_KEYWORDS = """auto break case const continue default do else enum extern false for goto if
    inline register return sizeof static struct switch true typedef union volatile while"""
_C_TYPES = """bool char double float int long short signed unsigned void size_t ptrdiff_t wchar_t
    int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"""
# `class API Widget : public Shape`, but not the variables `struct RECT r;` and `struct RECT r{1}`.
_CLASS_HEAD_MACROS = r"""(?x) \b (?: (?P<class>class) | struct | union ) [ \t]++
    (?P<macro> (?: (?: [A-Z_][A-Z\d_]++\b | (?=\w*?(?:[Ee]xport|EXPORT|Api|API))\w++ )
                   (?: \( [^()\n]*+ \) )?+ [ \t]*+ ){1,4} )
    \s*+ (?!(?:const|final|noexcept|override)\b) \w++ (?:::\w++)*+ (?:\s*+<[^;{}]{0,200}?>)?
    \s*+ (?:final\s*+)? (?: :(?!:) | \{(?!\s*+[^\s;{}][^;{}]*+\}) | (?(class);|(?!)) )"""
_JS_KEYWORDS = """await break case catch class const continue debugger default delete do else
    export extends false finally for function if import in instanceof let new null return super
    switch this throw true try typeof var void while with yield"""
_JS_TYPES = "Array BigInt Boolean Date Error Function Map Number Object Promise RegExp Set String"
_JS_NAMES = "Infinity JSON Math NaN Symbol arguments globalThis undefined"

_TABLE = (
    Language(
        name="java",
        label="Java",
        extensions=(".java",),
        stack_folder="java",
        default=True,
        grammar="tree_sitter_java:language",
        query=f"""{_GENERIC_TYPES} (class_declaration name: (_) @type)
            (interface_declaration name: (_) @type) (enum_declaration name: (_) @type)
            (record_declaration name: (_) @type)""",
        lexicon=Lexicon((SLASHES,), (string('"""', multiline=True), string('"'), CHARACTER)),
        keywords="""abstract assert break case catch class continue default do else enum extends
            false final finally for if implements import instanceof interface native new null
            package private protected public return static strictfp super switch synchronized this
            throw throws transient true try var volatile while""",
        builtin_types="""boolean byte char double float int long short void Boolean Byte Character
            Class Double Error Exception Float Integer Iterable Long Number Object Runnable
            RuntimeException Short String StringBuilder Thread Throwable Void""",
        builtin_names="Deprecated FunctionalInterface Math Override SuppressWarnings System",
    ),
    Language(
        name="python",
        label="Python",
        extensions=(".py",),
        stack_folder="python",
        aliases=("py",),
        default=True,
        grammar="tree_sitter_python:language",
        query="""(class_definition name: (_) @type) (generic_type (identifier) @type)
            (class_definition superclasses: (_ (identifier) @type)) (type (identifier) @type)
            (type (attribute attribute: (_) @type))
            (type (binary_operator (identifier) @type))""",
        lexicon=Lexicon(
            line_comments=(r"\#[^\n]*",),
            block_comment=None,
            literals=(
                *(
                    string(
                        quote,
                        prefixes=(r"\b[fFtT]", r"\b[rR][fFtT]", r"\b[fFtT][rR]"),
                        escape=r"\\[^{]|\{\{",
                        multiline=len(quote) == 3,
                        hole=r"\{",
                        hole_ends="}:",  # a format such as `:#x` is text again
                    )
                    for quote in ('"""', "'''", '"', "'")
                ),
                *(string(quote, multiline=len(quote) == 3) for quote in ('"""', "'''", '"', "'")),
            ),
            docstrings="first_statement",
        ),
        keywords="""False None True and as assert async await break class continue def del elif
            else except finally for from global if import in is lambda nonlocal not or pass raise
            return try while with yield""",
        builtin_types="""bool bytearray bytes complex dict float frozenset int list object set str
            tuple type AttributeError Exception ImportError IndexError KeyError NotImplementedError
            OSError RuntimeError TypeError ValueError""",
        builtin_names="""abs all any classmethod cls enumerate getattr hasattr isinstance issubclass
            iter len map max min next open print property range repr reversed self setattr sorted
            staticmethod sum super zip""",
    ),
    Language(
        name="cpp",
        label="C++",
        extensions=(".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx", ".h"),
        stack_folder="c++",
        aliases=("cxx",),
        default=True,
        grammar="tree_sitter_cpp:language",
        query="""(type_identifier) @type (template_argument_list ["<" ">"] @bracket)
            (template_parameter_list ["<" ">"] @bracket)""",
        lexicon=C,
        keywords=f"""{_C_KEYWORDS} alignas alignof and catch class co_await co_return co_yield
            concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit
            friend mutable namespace new noexcept not nullptr operator or private protected public
            reinterpret_cast requires static_assert static_cast template this thread_local throw
            try typeid typename using virtual""",
        builtin_types=f"{_C_TYPES} char8_t char16_t char32_t",
        builtin_names="NULL std",
        macros=_CLASS_HEAD_MACROS,
    ),
    Language(
        name="go",
        label="Go",
        extensions=(".go",),
        stack_folder="go",
        aliases=("golang",),
        default=True,
        grammar="tree_sitter_go:language",
        query="(type_identifier) @type",
        lexicon=Lexicon(
            (SLASHES,), (string('"'), string("`", escape=None, multiline=True), CHARACTER)
        ),
        keywords="""break case chan const continue default defer else fallthrough false for func go
            goto if import interface map nil package range return select struct switch true type
            var""",
        builtin_types="""any bool byte complex64 complex128 error float32 float64 int int8 int16
            int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr""",
        builtin_names="append cap clear close copy delete iota len make max min new panic recover",
    ),
    Language(
        name="kotlin",
        label="Kotlin",
        extensions=(".kt", ".kts"),
        stack_folder="kotlin",
        aliases=("kt",),
        default=True,
        grammar="tree_sitter_kotlin:language",
        query=f"""{_ANGLE_BRACKETS} (type_parameter (identifier) @type)
            (user_type (identifier) @type .) (user_type (identifier) @type . (type_arguments))
            (class_declaration (identifier) @type) (object_declaration (identifier) @type)
            (type_alias (identifier) @type)""",
        lexicon=Lexicon(
            line_comments=(SLASHES, SHEBANG),
            comments_nest=True,
            literals=(
                *(
                    string(
                        '"""',
                        prefixes=(r"\$" * dollars,),
                        closer='"{3,}',
                        escape=None,
                        multiline=True,
                        hole=r"\$" * max(dollars, 1) + r"\{",
                    )
                    for dollars in (2, 0)
                ),
                string('"', prefixes=(r"\$\$",), hole=r"\$\$\{"),
                string('"', hole=r"\$\{"),
                CHARACTER,
                Quoted(r"`[^`\n]*`", is_name=True),
            ),
        ),
        keywords="""as break catch class continue do else false finally for fun if import in
            interface internal is null object override package private protected public return
            super this throw true try typealias val var when while""",
        builtin_types="""Any Array Boolean Byte Char CharSequence Collection Double Exception Float
            Int Iterable List Long Map MutableList MutableMap Nothing Set Short String Throwable
            Unit""",
        builtin_names="arrayOf check error it listOf mapOf mutableListOf println require setOf",
    ),
    Language(
        name="julia",
        label="Julia",
        extensions=(".jl",),
        stack_folder="julia",
        aliases=("jl",),
        default=True,
        grammar="tree_sitter_julia:language",
        query="""(type_head (identifier) @type) (curly_expression (identifier) @type)
            (parametrized_type_expression (identifier) @type)
            (typed_expression (identifier) @type .) (unary_typed_expression (identifier) @type)
            (where_expression (identifier) @type .)
            (type_head (binary_expression (identifier) @type))
            (curly_expression (binary_expression (identifier) @type))
            (curly_expression (unary_expression (identifier) @type))""",
        lexicon=Lexicon(
            line_comments=(r"\#[^\n]*",),
            block_comment=("#=", "=#"),
            comments_nest=True,
            literals=(
                *(string(quote, prefixes=(r"\w",), multiline=True) for quote in ('"""', '"')),
                *(string(q, multiline=True, hole=r"\$\(", hole_ends=")") for q in ('"""', '"')),
                *(string(quote, multiline=True) for quote in ("```", "`")),
                Quoted(r"'(?<![\w)\]}']')(?:\\[^\n][\w\\]{0,16}+|[^\\\n])'"),  # x' is an adjoint
            ),
            docstrings="before_definition",
            word=r"[^\W\d](?:[\w\u0300-\u036f′]|!(?!=))*",
        ),
        keywords="""baremodule begin break catch const continue do else elseif end export false
            finally for function global if import in isa let local macro module quote return struct
            true try using where while""",
        builtin_types="""AbstractArray AbstractMatrix AbstractString AbstractVector Any Array Bool
            Char Complex Dict Float32 Float64 Function Int Int8 Int16 Int32 Int64 Integer Matrix
            Nothing Number Real Set String Symbol Tuple Type UInt UInt8 UInt16 UInt32 UInt64 Union
            Vector""",
        builtin_names="""Base Core Inf NaN convert eltype error length missing new nothing print
            println size throw typeof""",
        operators="""== != === !== <= >= && || << >> >>> <: >: => |> <| // .. += -= *= /= ^= |= &=
            <<= >>= .+ .- .* ./ .^ .= .== .!= .< .> .<= .>= .& .| .+= .-= .*= ./=""",
    ),
    Language(
        name="javascript",
        label="JavaScript",
        extensions=(".js", ".mjs", ".cjs"),
        stack_folder="javascript",
        aliases=("js",),
        grammar="tree_sitter_javascript:language",
        query="""(class_declaration name: (_) @type)
            (new_expression constructor: (identifier) @type)""",
        lexicon=ECMASCRIPT,
        keywords=_JS_KEYWORDS,
        builtin_types=_JS_TYPES,
        builtin_names=_JS_NAMES,
    ),
    Language(
        name="typescript",
        label="TypeScript",
        extensions=(".ts", ".mts", ".cts"),
        stack_folder="typescript",
        aliases=("ts",),
        grammar="tree_sitter_typescript:language_typescript",
        query=_GENERIC_TYPES,
        lexicon=ECMASCRIPT,
        keywords=f"{_JS_KEYWORDS} enum implements interface private protected public",
        builtin_types=f"{_JS_TYPES} any bigint boolean never number object string symbol unknown",
        builtin_names=_JS_NAMES,
    ),
    Language(
        name="rust",
        label="Rust",
        extensions=(".rs",),
        stack_folder="rust",
        aliases=("rs",),
        grammar="tree_sitter_rust:language",
        query=_GENERIC_TYPES,
        lexicon=Lexicon(
            line_comments=(SLASHES,),
            comments_nest=True,
            literals=(
                Quoted(r'\#(?<=r\#)(?P<more>\#{0,254}+)".*?(?:"\#(?P=more)|\Z)'),
                string('"', prefixes=(r"\br", r"\b[bc]r"), escape=None, multiline=True),
                string('"', multiline=True),
                CHARACTER,
            ),
        ),
        keywords="""Self as async await break const continue crate dyn else enum extern false fn for
            if impl in let loop match mod move mut pub ref return self static struct super trait
            true type unsafe use where while""",
        builtin_types="""bool char f32 f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize
            Box Option Result String Vec""",
        builtin_names="Err None Ok Some core std",
    ),
    Language(
        name="c",
        label="C",
        extensions=(".c", ".h"),
        stack_folder="c",
        grammar="tree_sitter_c:language",
        query="(type_identifier) @type",
        lexicon=C,
        keywords=f"{_C_KEYWORDS} restrict",
        builtin_types=_C_TYPES,
        builtin_names="NULL",
    ),
)

LANGUAGES: dict[str, Language] = {language.name: language for language in _TABLE}
_BY_NAME = {
    name: language
    for language in _TABLE
    for name in (language.name, language.label.lower(), language.stack_folder, *language.aliases)
}


@lru_cache(maxsize=1024)  # asked for every row of a table
def language_named(text: str) -> Language | None:
    """Look a language up by its name, label or alias, however it was typed."""
    return _BY_NAME.get(unicodedata.normalize("NFKC", text).strip().lower().removesuffix("."))


def language_of_path(path: str) -> Language | None:
    """The first language with the path's extension: `.h` belongs to two."""
    return next((language for language in _TABLE if language.has_extension(path)), None)


def find_language(text: str) -> Language:
    if language := language_named(text):
        return language
    raise IngestError(f"Unknown language {text!r}. Choose one of: {', '.join(LANGUAGES)}.")


def choose_languages(names: list[str] | None) -> list[Language]:
    """Those named, once each, or else the default ones."""
    if not names:
        return [language for language in LANGUAGES.values() if language.default]
    return list({language.name: language for language in map(find_language, names)}.values())
