"Dense linear algebra and clustering for small problems, generic in the element type."
module Numerics

using LinearAlgebra: I, SingularException, checksquare, dot, norm, opnorm
using Printf
using Random
using Statistics: mean

export Dense, conditionnumber, determinant, kmeans, leastsquares, lufactor, polyfit

"A column-major matrix. The array interface supplies slicing, broadcasting and products."
struct Dense{T} <: AbstractMatrix{T}
    data::Vector{T}
    dims::Dims{2}

    function Dense(data::Vector{T}, dims::Dims{2}) where {T}
        length(data) == prod(dims) ||
            throw(DimensionMismatch("$(length(data)) values cannot fill a $dims matrix"))
        return new{T}(data, dims)
    end
end

Dense(A::AbstractMatrix) = Dense(vec(collect(A)), size(A))

Base.size(A::Dense) = A.dims
Base.IndexStyle(::Type{<:Dense}) = IndexLinear()
Base.@propagate_inbounds Base.getindex(A::Dense, i::Int) = A.data[i]
Base.@propagate_inbounds Base.setindex!(A::Dense, value, i::Int) = (A.data[i] = value)

function Base.similar(::Dense, ::Type{T}, dims::Dims{2}) where {T}
    return Dense(Vector{T}(undef, prod(dims)), dims)
end

struct PivotedLU{T}
    factors::Dense{T}
    order::Vector{Int}
    swaps::Int
end

"Factorise `A` with partial pivoting. Rational input gives exact results."
function lufactor(A::AbstractMatrix{T}) where {T<:Number}
    n = checksquare(A)
    F = Dense(A ./ one(T))
    order = collect(1:n)
    swaps = 0
    for k in 1:n
        pivot = argmax(i -> abs(F[i, k]), k:n)
        iszero(F[pivot, k]) && throw(SingularException(k))
        if pivot != k
            F[[k, pivot], :] = F[[pivot, k], :]
            order[k], order[pivot] = order[pivot], order[k]
            swaps += 1
        end
        F[k+1:n, k] ./= F[k, k]
        for j in k+1:n, i in k+1:n
            F[i, j] -= F[i, k] * F[k, j]
        end
    end
    return PivotedLU(F, order, swaps)
end

function determinant((; factors, swaps)::PivotedLU)
    return (-1)^swaps * prod(factors[i, i] for i in axes(factors, 1))
end

function backsubstitute!(x::AbstractVector, U::AbstractMatrix)
    for j in reverse(eachindex(x))
        x[j] /= U[j, j]
        @views x[1:j-1] .-= x[j] .* U[1:j-1, j]
    end
    return x
end

function Base.:\(lu::PivotedLU{T}, b::AbstractVector{S}) where {T,S}
    n = length(lu.order)
    length(b) == n || throw(DimensionMismatch("expected $n values, got $(length(b))"))
    x = Vector{promote_type(T, S)}(b[lu.order])
    for j in 1:n
        @views x[j+1:n] .-= x[j] .* lu.factors[j+1:n, j]
    end
    return backsubstitute!(x, lu.factors)
end

function Base.:\(lu::PivotedLU, B::AbstractMatrix)
    return Dense(stack(lu \ column for column in eachcol(B)))
end

function Base.inv(lu::PivotedLU{T}) where {T}
    return lu \ Matrix{T}(I, size(lu.factors))
end

conditionnumber(A::AbstractMatrix) = opnorm(A, 1) * opnorm(inv(lufactor(A)), 1)

"Minimise `norm(A * x - b)` by Householder reflections."
function leastsquares(A::AbstractMatrix{<:Real}, b::AbstractVector{<:Real})
    m, n = size(A)
    m == length(b) >= n || throw(DimensionMismatch("need at least $n rows, each with one observation"))
    R = Dense(float([A b]))
    tolerance = m * eps(norm(A))
    for k in 1:n
        v = R[k:m, k]
        α = norm(v)
        α > tolerance || throw(SingularException(k))
        # Matching the sign avoids cancellation in the leading entry.
        v[1] += copysign(α, v[1])
        v ./= norm(v)
        for column in eachcol(@view R[k:m, k:end])
            column .-= 2 * dot(v, column) .* v
        end
    end
    coefficients = backsubstitute!(R[1:n, end], R)
    return (; coefficients, residual = norm(R[n+1:m, end]))
end

struct Polynomial{T<:Real}
    coefficients::Vector{T}
end

(p::Polynomial)(x) = evalpoly(x, p.coefficients)

function polyfit(x::AbstractVector, y::AbstractVector, degree::Integer)
    degree >= 0 || throw(DomainError(degree, "the degree cannot be negative"))
    vandermonde = Dense(x .^ (0:degree)')
    return Polynomial(leastsquares(vandermonde, y).coefficients)
end

sqdistance(x, y) = sum(abs2(a - b) for (a, b) in zip(x, y))

nearest(point, centres) = findmin(centre -> sqdistance(point, centre), centres)

function seedcentres(rng::AbstractRNG, points, k)
    centres = [float(collect(rand(rng, points)))]
    while length(centres) < k
        cumulative = cumsum([first(nearest(point, centres)) for point in points])
        chosen = searchsortedfirst(cumulative, rand(rng) * last(cumulative))
        push!(centres, points[chosen])
    end
    return centres
end

"Cluster the columns of `X` by Lloyd's algorithm from k-means++ starting points."
function kmeans(X::AbstractMatrix{<:Real}, k::Integer; rng = Random.default_rng(), maxiter = 100)
    1 <= k <= size(X, 2) || throw(ArgumentError("cannot form $k clusters"))
    points = eachcol(X)
    centres = seedcentres(rng, points, k)
    labels = zeros(Int, length(points))
    for _ in 1:maxiter
        updated = [last(nearest(point, centres)) for point in points]
        updated == labels && break
        labels .= updated
        for c in unique(labels)
            centres[c] = mean(points[labels .== c])
        end
    end
    inertia = sum(point -> first(nearest(point, centres)), points)
    return (; centres, labels, inertia)
end

function main()
    rng = Xoshiro(5)
    hilbert = Dense([1 // (i + j - 1) for i in 1:4, j in 1:4])
    lu = lufactor(hilbert)
    println("determinant ", determinant(lu), ", solution ", Int.(lu \ ones(Int, 4)))
    @printf("condition number %.0f\n", conditionnumber(hilbert))

    t = range(0, 2π; length = 50)
    signal = 1.5 .+ 2 .* sin.(t) .+ 0.05 .* randn(rng, length(t))
    fit = leastsquares(Dense([one.(t) sin.(t) cos.(t)]), signal)
    println("coefficients ", round.(fit.coefficients; digits = 2))

    grid = 0:0.05:1
    for degree in (1, 3, 5)
        p = polyfit(grid, exp.(grid), degree)
        @printf("degree %d fits exp to %.1e\n", degree, maximum(x -> abs(p(x) - exp(x)), grid))
    end

    blobs = reduce(hcat, [μ .+ 0.4 .* randn(rng, 2, 40) for μ in ([0, 0], [5, 1], [2, 6])])
    (; centres, labels) = kmeans(Dense(blobs), 3; rng)
    for (c, (x, y)) in enumerate(centres)
        @printf("%d points around (%.2f, %.2f)\n", count(==(c), labels), x, y)
    end
end

end # module

if abspath(PROGRAM_FILE) == @__FILE__
    Numerics.main()
end
