module Transit

using Dates

export Network, Itinerary, meeting_point, plan, travel_times

struct Line
    name::String
    stops::Vector{Int}
    times::Matrix{Minute}  # one row per trip, one column per stop
end

struct Network
    names::Vector{String}
    lines::Vector{Line}
    calls::Vector{Vector{Tuple{Line,Int}}}
end

Network() = Network(String[], Line[], Vector{Tuple{Line,Int}}[])

since_midnight(t::Time) = Minute(60hour(t) + minute(t))
clock(m::Minute) = Dates.format(Time(0) + m, dateformat"HH:MM")

function stop_index(network::Network, name::AbstractString)
    index = findfirst(==(name), network.names)
    return @something index throw(ArgumentError("unknown stop $(repr(name))"))
end

function intern!(network::Network, name::AbstractString)
    if name ∉ network.names
        push!(network.names, name)
        push!(network.calls, [])
    end
    return stop_index(network, name)
end

function add_line!(network::Network, block::AbstractString)
    header, rows... = split(strip(block), '\n')
    heading = match(r"^(.+?):\s*(.+)$", header)
    isnothing(heading) && throw(ArgumentError("expected a name and stops in $(repr(header))"))
    name, route = heading.captures
    stops = [intern!(network, strip(stop)) for stop in split(route, '>')]

    trips = [since_midnight.(Time.(split(row), dateformat"HH:MM")) for row in rows]
    if isempty(trips) || any(trip -> length(trip) != length(stops), trips)
        throw(DimensionMismatch("$name needs trips with $(length(stops)) times each"))
    end
    times = stack(sort!(trips; by=first); dims=1)
    all(issorted, eachrow(times)) || throw(ArgumentError("a trip on $name runs backwards"))
    all(issorted, eachcol(times)) || throw(ArgumentError("trips on $name overtake each other"))

    line = Line(name, stops, times)
    push!(network.lines, line)
    for (column, stop) in enumerate(stops)
        push!(network.calls[stop], (line, column))
    end
    return network
end

function Base.parse(::Type{Network}, text::AbstractString)
    return foldl(add_line!, split(text, r"\n\s*\n"; keepempty=false); init=Network())
end

struct MinHeap{T}
    items::Vector{T}
end

Base.isempty(heap::MinHeap) = isempty(heap.items)

function Base.push!(heap::MinHeap, item)
    items = push!(heap.items, item)
    i = lastindex(items)
    while i > 1 && items[i] < items[i ÷ 2]
        items[i], items[i ÷ 2] = items[i ÷ 2], items[i]
        i ÷= 2
    end
    return heap
end

function Base.pop!(heap::MinHeap)
    items = heap.items
    items[begin], items[end] = items[end], items[begin]
    smallest = pop!(items)
    i = 1
    while 2i <= length(items)
        child = argmin(j -> items[j], 2i:min(2i + 1, length(items)))
        items[child] < items[i] || break
        items[i], items[child] = items[child], items[i]
        i = child
    end
    return smallest
end

struct Ride
    line::Line
    trip::Int
    columns::UnitRange{Int}
end

origin(ride::Ride) = ride.line.stops[first(ride.columns)]
destination(ride::Ride) = ride.line.stops[last(ride.columns)]
departure(ride::Ride) = ride.line.times[ride.trip, first(ride.columns)]
arrival(ride::Ride) = ride.line.times[ride.trip, last(ride.columns)]

const NEVER = Minute(typemax(Int))

"""
    search(network, source, start; change=Minute(2))

Run Dijkstra's algorithm from `source`, returning the earliest arrival at every stop
and the ride that achieves it.
"""
function search(network::Network, source::Int, start::Minute; change=Minute(2))
    best = fill(NEVER, length(network.names))
    via = Vector{Union{Nothing,Ride}}(nothing, length(best))
    best[source] = start
    frontier = MinHeap([(start, source)])

    while !isempty(frontier)
        reached, stop = pop!(frontier)
        reached > best[stop] && continue
        ready = stop == source ? reached : reached + change
        for (line, column) in network.calls[stop]
            trip = searchsortedfirst(@view(line.times[:, column]), ready)
            trip in axes(line.times, 1) || continue
            for later in (column + 1):length(line.stops)
                ride = Ride(line, trip, column:later)
                target = destination(ride)
                arrival(ride) < best[target] || continue
                best[target], via[target] = arrival(ride), ride
                push!(frontier, (best[target], target))
            end
        end
    end
    return (; best, via)
end

struct Itinerary
    network::Network
    start::Minute
    rides::Vector{Ride}
end

"Return the fastest `Itinerary`, or `nothing` if `to` cannot be reached that day."
function plan(network::Network, (from, to)::Pair, leave::Time; kwargs...)
    start = since_midnight(leave)
    (; best, via) = search(network, stop_index(network, from), start; kwargs...)
    stop = stop_index(network, to)
    best[stop] == NEVER && return nothing
    rides = Ride[]
    while (ride = via[stop]) !== nothing
        pushfirst!(rides, ride)
        stop = origin(ride)
    end
    return Itinerary(network, start, rides)
end

function travel_times(network::Network, from::AbstractString, leave::Time; kwargs...)
    start = since_midnight(leave)
    (; best) = search(network, stop_index(network, from), start; kwargs...)
    reachable = findall(!=(NEVER), best)
    return sort!(network.names[reachable] .=> best[reachable] .- start; by=last)
end

"Return the stop where travellers from all of `origins` can gather soonest, and when."
function meeting_point(network::Network, origins, leave::Time; kwargs...)
    start = since_midnight(leave)
    everyone_there = mapreduce((a, b) -> max.(a, b), origins) do name
        search(network, stop_index(network, name), start; kwargs...).best
    end
    soonest, stop = findmin(everyone_there)
    return soonest == NEVER ? nothing : network.names[stop] => Time(0) + soonest
end

function Base.show(io::IO, ::MIME"text/plain", itinerary::Itinerary)
    (; network, start, rides) = itinerary
    previous = start
    for ride in rides
        idle = departure(ride) - previous
        iszero(idle) || println(io, " "^7, "wait ", idle)
        println(io, clock(departure(ride)), "  board ", ride.line.name, " at ", network.names[origin(ride)])
        println(io, clock(arrival(ride)), "  alight at ", network.names[destination(ride)])
        previous = arrival(ride)
    end
    println(io, "Total: ", canonicalize(previous - start))
end

end # module

using .Transit
using Dates

const TIMETABLE = """
Lakeside: Pier > Old Town > Terminal
07:40 07:52 08:05
08:10 08:22 08:35

Upland: Terminal > Sawmill > Glacier
08:06 08:30 08:55
08:26 08:50 09:15
"""

function main()
    network = parse(Network, TIMETABLE)
    for leave in (Time(7, 30), Time(8))
        itinerary = plan(network, "Pier" => "Glacier", leave)
        isnothing(itinerary) ? println("No connection after $leave") : display(itinerary)
    end
    for (name, duration) in travel_times(network, "Old Town", Time(7, 45))
        println(rpad(name, 10), duration)
    end
    println("Meet at ", meeting_point(network, ["Pier", "Terminal"], Time(8)))
end

if abspath(PROGRAM_FILE) == @__FILE__
    main()
end
