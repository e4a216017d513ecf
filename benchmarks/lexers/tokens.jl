# Lists Julia tokens with JuliaSyntax, in the format that check.py describes.
using Base.JuliaSyntax: GreenNode, @K_str, children, is_trivia, kind, parseall, span

is_string(node) = kind(node) == K"string"
parts(node) = something(children(node), ())

"The children of `node` that document the child after them."
function documentation(node, text, start)
    code = [child for child in parts(node) if !is_trivia(child)]
    kind(node) == K"doc" && return code[1:1]
    is_doc_macro = kind(node) == K"macrocall" && length(code) == 3 &&
        occursin(r"^@doc +(raw|md|doc)?\"", SubString(text, start))
    is_doc_macro && return parts(node)[1:findlast(child -> child === code[3], parts(node))-1]
    return ()
end

function list(out, node, text, start, removed, in_string)
    if isempty(parts(node))
        is_blank = kind(node) in (K"Whitespace", K"NewlineWs") && !in_string
        (is_blank || span(node) == 0) && return
        sign = removed || kind(node) == K"Comment" ? '-' : '+'
        write(out, sign, view(codeunits(text), start:start+span(node)-1), 0xff)
    end
    docs = documentation(node, text, start)
    for child in parts(node)
        is_doc = any(doc -> doc === child, docs)
        list(out, child, text, start, removed || is_doc, is_string(node))
        start += span(child)
    end
end

for path in eachline()
    text, out = read(path, String), IOBuffer()
    list(out, parseall(GreenNode, text; ignore_errors=true), text, 1, false, false)
    write(stdout, take!(out), 0xfe)
end
