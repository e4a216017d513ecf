module Inventory

using Dates
using Printf

export Ledger, Product, Receipt, Stocktake, ShortageError
export post!, reserve!, ship!, cancel!, expire!, closing_balances, report

const HOLD_PERIOD = Day(3)

@enum Status reserved shipped cancelled expired

Base.@kwdef struct Product
    name::String
    unit_cost::Rational{Int}
    lead_time::Day = Day(7)
end

mutable struct Order
    const customer::String
    const lines::Dict{Symbol,Int}
    const expires::Date
    status::Status
end

abstract type Movement end

struct Receipt <: Movement
    date::Date
    sku::Symbol
    units::Int
end

struct Shipment <: Movement
    date::Date
    sku::Symbol
    units::Int
    order::Int
end

struct Stocktake <: Movement
    date::Date
    sku::Symbol
    units::Int
end

balance_after(balance, m::Receipt) = balance + m.units
balance_after(balance, m::Shipment) = balance - m.units
balance_after(_, m::Stocktake) = m.units

describe(m::Receipt) = "received $(m.units)"
describe(m::Shipment) = "shipped $(m.units) on order $(m.order)"
describe(m::Stocktake) = "counted $(m.units)"

struct ShortageError <: Exception
    shortfall::Vector{Pair{Symbol,Int}}
end

function Base.showerror(io::IO, err::ShortageError)
    print(io, "short of ")
    join(io, ("$sku by $units" for (sku, units) in err.shortfall), ", ", " and ")
end

struct Ledger
    catalog::Dict{Symbol,Product}
    balances::Dict{Symbol,Int}
    journal::Vector{Movement}
    orders::Vector{Order}
end

function Ledger(products::Pair{Symbol,Product}...)
    balances = Dict(sku => 0 for (sku, _) in products)
    return Ledger(Dict(products), balances, Movement[], Order[])
end

Base.isopen(order::Order) = order.status == reserved

on_hand(ledger::Ledger, sku) = ledger.balances[sku]
held(ledger::Ledger, sku) = sum(get(o.lines, sku, 0) for o in ledger.orders if isopen(o); init=0)
available(ledger::Ledger, sku) = on_hand(ledger, sku) - held(ledger, sku)
stock_value(ledger::Ledger, sku) = on_hand(ledger, sku) * ledger.catalog[sku].unit_cost

"""
    post!(ledger, movement)

Append `movement` to the journal, unless it would leave less stock than open orders hold.
"""
function post!(ledger::Ledger, movement::Movement)
    (; sku, units) = movement
    units >= 0 || throw(DomainError(units, "quantities cannot be negative"))
    balance = balance_after(on_hand(ledger, sku), movement)
    gap = held(ledger, sku) - balance
    gap > 0 && throw(ShortageError([sku => gap]))
    ledger.balances[sku] = balance
    push!(ledger.journal, movement)
    return ledger
end

"""
    reserve!(ledger, date, customer; quantities...) -> Int

Hold all of `quantities`, or none of them, and return the order number.
"""
function reserve!(ledger::Ledger, date::Date, customer::AbstractString; quantities...)
    isempty(quantities) && throw(ArgumentError("an order needs at least one line"))
    all(>(0), values(quantities)) || throw(ArgumentError("quantities must be positive"))
    gaps = [sku => units - available(ledger, sku) for (sku, units) in quantities]
    filter!(gap -> last(gap) > 0, gaps)
    isempty(gaps) || throw(ShortageError(gaps))
    push!(ledger.orders, Order(customer, Dict(quantities), date + HOLD_PERIOD, reserved))
    return lastindex(ledger.orders)
end

function settle!(order::Order, outcome::Status)
    isopen(order) || throw(ArgumentError("the order is already $(order.status)"))
    order.status = outcome
    return order
end

cancel!(ledger::Ledger, number::Integer) = settle!(ledger.orders[number], cancelled)

function ship!(ledger::Ledger, date::Date, number::Integer)
    order = settle!(ledger.orders[number], shipped)
    for (sku, units) in order.lines
        post!(ledger, Shipment(date, sku, units, number))
    end
    return order
end

function expire!(ledger::Ledger, date::Date)
    overdue = filter(order -> isopen(order) && order.expires < date, ledger.orders)
    return settle!.(overdue, expired)
end

# How long the free stock lasts if demand stays as it was during the window.
function days_of_cover(ledger::Ledger, sku, date::Date; window=Day(14))
    demand = sum(ledger.journal; init=0) do m
        m isa Shipment && m.sku == sku && date - window < m.date <= date ? m.units : 0
    end
    return iszero(demand) ? Inf : available(ledger, sku) * Dates.value(window) / demand
end

"Return the closing balance of `sku` on each of `dates`, given a journal in date order."
function closing_balances(ledger::Ledger, sku, dates)
    movements = filter(m -> m.sku == sku, ledger.journal)
    running = [0; accumulate(balance_after, movements; init=0)]
    posted = [m.date for m in movements]
    return [running[searchsortedlast(posted, date) + 1] for date in dates]
end

function report(io::IO, ledger::Ledger, date::Date)
    skus = sort!(collect(keys(ledger.catalog)))
    println(io, "Stock on ", Dates.format(date, dateformat"d U yyyy"))
    @printf(io, "%-18s %7s %6s %7s %10s\n", "Product", "Units", "Held", "Cover", "Value")
    for sku in skus
        (; name, lead_time) = ledger.catalog[sku]
        cover = days_of_cover(ledger, sku, date)
        @printf(io, "%-18s %7d %6d ", name, on_hand(ledger, sku), held(ledger, sku))
        @printf(io, "%7.1f %10.2f", cover, stock_value(ledger, sku))
        println(io, cover < Dates.value(lead_time) ? "  reorder" : "")
    end
    @printf(io, "%-41s %10.2f\n\n", "Total", sum(sku -> stock_value(ledger, sku), skus))

    for (number, order) in enumerate(ledger.orders)
        println(io, "#$number ", rpad(order.customer, 20), order.status)
    end
    for movement in ledger.journal
        println(io, movement.date, "  ", rpad(movement.sku, 10), describe(movement))
    end
end

end # module

using .Inventory
using Dates

function main()
    ledger = Ledger(
        :flasks => Product(name="Conical flask", unit_cost=435//100),
        :gloves => Product(name="Nitrile gloves", unit_cost=79//10, lead_time=Day(10)),
    )
    monday = Date(2024, 9, 2)
    post!(ledger, Receipt(monday, :flasks, 120))
    post!(ledger, Receipt(monday, :gloves, 45))

    chemistry = reserve!(ledger, monday, "Chemistry"; flasks=30, gloves=32)
    reserve!(ledger, monday, "Botany"; flasks=12)
    try
        reserve!(ledger, monday, "Pathology"; gloves=20)
    catch err
        err isa ShortageError || rethrow()
        println("Refused: ", sprint(showerror, err))
    end

    ship!(ledger, monday + Day(1), chemistry)
    friday = tonext(monday, Friday)
    expire!(ledger, friday)
    post!(ledger, Stocktake(friday, :flasks, 88))
    report(stdout, ledger, friday)

    week = monday:Day(1):friday
    for (date, units) in zip(week, closing_balances(ledger, :flasks, week))
        println(dayabbr(date), " ", rpad("#"^cld(units, 10), 13), units)
    end
end

if abspath(PROGRAM_FILE) == @__FILE__
    main()
end
