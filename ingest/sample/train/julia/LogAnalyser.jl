"Report traffic, latency and visitor sessions from a web server's access log."
module LogAnalyser

using Dates
using Printf
using Statistics: mean, median, quantile

# The combined log format, followed by the request time in seconds.
const LINE = r"""
    ^(?<client>\S+) \s \S+ \s \S+ \s
    \[(?<time>\S+) \s (?<zone>[+-]\d{4})\] \s
    "(?<method>[A-Z]+) \s (?<path>[^\s?]+) [^"]*" \s
    (?<status>\d{3}) \s (?<bytes>\d+|-) \s
    "[^"]*" \s "(?<agent>[^"]*)" \s (?<seconds>\d+\.\d+)$
    """x
const TIMESTAMP = dateformat"dd/uuu/yyyy:HH:MM:SS"
const BARS = collect("▁▂▃▄▅▆▇█")

struct Request
    client::String
    agent::String
    time::DateTime
    method::String
    path::String
    status::Int
    bytes::Int
    millis::Float64
end

function Base.tryparse(::Type{Request}, line::AbstractString)
    m = match(LINE, line)
    isnothing(m) && return nothing
    localtime = tryparse(DateTime, m[:time], TIMESTAMP)
    isnothing(localtime) && return nothing
    hours, minutes = divrem(parse(Int, m[:zone]), 100)
    return Request(
        m[:client],
        m[:agent],
        localtime - Hour(hours) - Minute(minutes),
        m[:method],
        m[:path],
        parse(Int, m[:status]),
        something(tryparse(Int, m[:bytes]), 0),
        1000 * parse(Float64, m[:seconds]),
    )
end

route(r::Request) = string(r.method, ' ', replace(r.path, r"/\d+(?=/|$)" => "/:id"))
visitor(r::Request) = (r.client, r.agent)
iscrawler(r::Request) = occursin(r"bot|crawler|spider"i, r.agent)

Base.@kwdef mutable struct Options
    files::Vector{String} = String[]
    top::Int = 10
    gap::Minute = Minute(30)
    crawlers::Bool = true
end

function takepositive!(args, flag)
    value = isempty(args) ? nothing : tryparse(Int, popfirst!(args))
    if isnothing(value) || value < 1
        throw(ArgumentError("$flag needs a positive number"))
    end
    return value
end

function parseoptions(arguments)
    args = collect(arguments)
    options = Options()
    while !isempty(args)
        arg = popfirst!(args)
        if arg == "--top"
            options.top = takepositive!(args, arg)
        elseif arg == "--gap"
            options.gap = Minute(takepositive!(args, arg))
        elseif arg == "--no-bots"
            options.crawlers = false
        elseif startswith(arg, '-')
            throw(ArgumentError("unknown option $arg"))
        else
            push!(options.files, arg)
        end
    end
    isempty(options.files) &&
        throw(ArgumentError("usage: [--top N] [--gap MINUTES] [--no-bots] FILE..."))
    return options
end

function readlogs(files)
    requests = Request[]
    malformed = 0
    for file in files, line in eachline(file)
        request = tryparse(Request, line)
        if isnothing(request)
            malformed += 1
        else
            push!(requests, request)
        end
    end
    return sort!(requests; by = r -> r.time), malformed
end

function groupby(key, items::AbstractVector{T}) where {T}
    labels = map(key, items)
    groups = Dict{eltype(labels),Vector{T}}()
    for (label, item) in zip(labels, items)
        push!(get!(Vector{T}, groups, label), item)
    end
    return groups
end

function largest(groups, n)
    ranked = sort!(collect(groups); by = ((key, members),) -> (-length(members), key))
    return first(ranked, n)
end

"Split time-ordered `requests` by visitor, and wherever a visitor pauses for longer than `gap`."
function sessions(requests, gap::Period)
    result = Vector{Request}[]
    for visits in values(groupby(visitor, requests))
        breaks = findall(>(gap), diff([r.time for r in visits]))
        for (from, to) in zip([1; breaks .+ 1], [breaks; length(visits)])
            push!(result, visits[from:to])
        end
    end
    return result
end

function sparkline(counts)
    levels = ceil.(Int, counts ./ maximum(counts) .* length(BARS))
    return join(level == 0 ? ' ' : BARS[level] for level in levels)
end

function printtraffic(io::IO, requests)
    println(io, length(requests), " requests, ", Base.format_bytes(sum(r -> r.bytes, requests)))
    families = groupby(r -> r.status ÷ 100, requests)
    for family in sort!(collect(keys(families)))
        hits = length(families[family])
        @printf(io, "  %dxx %8d %5.1f%%\n", family, hits, 100 * hits / length(requests))
    end
    hourly = [count(r -> hour(r.time) == h, requests) for h in 0:23]
    println(io, "By hour (UTC): |", sparkline(hourly), "|")
end

function printlatency(io::IO, requests; top)
    @printf(io, "\n%-28s %6s %8s %8s %8s\n", "Route", "hits", "p50", "p90", "p99")
    for (name, hits) in largest(groupby(route, requests), top)
        p50, p90, p99 = quantile([r.millis for r in hits], (0.5, 0.9, 0.99))
        @printf(io, "%-28s %6d %8.1f %8.1f %8.1f\n", name, length(hits), p50, p90, p99)
    end
end

function printsessions(io::IO, visits; top)
    seconds = [(last(v).time - first(v).time) / Second(1) for v in visits]
    bounced = 100 * mean(v -> length(v) == 1, visits)
    @printf(io, "\n%d sessions, median %.0f s, %.1f%% bounced\n", length(visits), median(seconds), bounced)
    for (page, entries) in largest(groupby(v -> first(v).path, visits), top)
        println(io, lpad(length(entries), 8), " entered at ", page)
    end
end

"List the clients that made the most requests within any one `window`."
function printbursts(io::IO, requests; top, window = Minute(1))
    peaks = map(collect(groupby(r -> r.client, requests))) do (client, hits)
        times = [r.time for r in hits]
        peak = maximum(searchsortedfirst(times, t + window) - i for (i, t) in enumerate(times))
        return (; client, peak)
    end
    println(io, "\nMost requests within ", window, ":")
    for (; client, peak) in first(sort!(peaks; by = p -> (-p.peak, p.client)), top)
        println(io, lpad(peak, 8), " from ", client)
    end
end

function main(args; io::IO = stdout)
    try
        (; files, top, gap, crawlers) = parseoptions(args)
        requests, malformed = readlogs(files)
        crawlers || filter!(!iscrawler, requests)
        isempty(requests) && throw(ArgumentError("no requests to report on"))
        malformed > 0 && @warn "Skipped malformed lines" malformed
        printtraffic(io, requests)
        printlatency(io, requests; top)
        printsessions(io, sessions(requests, gap); top)
        printbursts(io, requests; top)
        return 0
    catch err
        err isa Union{ArgumentError,SystemError} || rethrow()
        println(stderr, sprint(showerror, err))
        return 1
    end
end

end # module

if abspath(PROGRAM_FILE) == @__FILE__
    exit(LogAnalyser.main(ARGS))
end
