"Run a graph of jobs on a pool of tasks, retrying transient failures."
module JobScheduler

using Printf

export Job, Pipeline, RetryPolicy, TransientError, addjob!, criticalpath, prune, runjobs

struct TransientError <: Exception
    msg::String
end

Base.showerror(io::IO, err::TransientError) = print(io, "TransientError: ", err.msg)

istransient(::Any) = false
istransient(::Union{TransientError,Base.IOError,EOFError}) = true

Base.@kwdef struct RetryPolicy
    retries::Int = 0
    first_delay::Float64 = 0.02
    max_delay::Float64 = 2.0
end

function delays((; retries, first_delay, max_delay)::RetryPolicy)
    return ExponentialBackOff(; n = retries, first_delay, max_delay, factor = 2.0, jitter = 0.2)
end

struct Job
    name::Symbol
    action::Function
    needs::Vector{Symbol}
    policy::RetryPolicy
end

abstract type Outcome end

struct Succeeded{T} <: Outcome
    value::T
    attempts::Int
    seconds::Float64
end

struct Failed <: Outcome
    cause::Any
    attempts::Int
    seconds::Float64
end

struct Skipped <: Outcome
    blockers::Vector{Symbol}
end

duration(outcome::Outcome) = outcome.seconds
duration(::Skipped) = 0.0

function Base.show(io::IO, outcome::Succeeded)
    print(io, "returned ", summary(outcome.value), " on attempt ", outcome.attempts)
end

function Base.show(io::IO, outcome::Failed)
    print(io, "failed on attempt ", outcome.attempts, " with ")
    showerror(io, outcome.cause)
end

function Base.show(io::IO, outcome::Skipped)
    print(io, "skipped because of ", join(outcome.blockers, ", ", " and "))
end

struct Pipeline
    jobs::Dict{Symbol,Job}
end

Pipeline() = Pipeline(Dict{Symbol,Job}())

Base.length(pipeline::Pipeline) = length(pipeline.jobs)
Base.getindex(pipeline::Pipeline, name::Symbol) = pipeline.jobs[name]

"""
    addjob!(action, pipeline, name; needs = Symbol[], retry_options...)

Add a job whose `action` receives the results of `needs` as positional arguments.
"""
function addjob!(action, pipeline::Pipeline, name::Symbol; needs = Symbol[], retry_options...)
    haskey(pipeline.jobs, name) && throw(ArgumentError("job $name is defined twice"))
    allunique(needs) || throw(ArgumentError("job $name lists a dependency twice"))
    pipeline.jobs[name] = Job(name, action, needs, RetryPolicy(; retry_options...))
    return pipeline
end

function toposort(pipeline::Pipeline)
    ordered = Job[]
    visited = Set{Symbol}()
    function visit(name, path)
        name in path && throw(ArgumentError("cycle: " * join([path; name], " -> ")))
        name in visited && return
        haskey(pipeline.jobs, name) || throw(ArgumentError("$(last(path)) needs unknown job $name"))
        push!(visited, name)
        foreach(need -> visit(need, [path; name]), pipeline[name].needs)
        push!(ordered, pipeline[name])
        return
    end
    for name in sort!(collect(keys(pipeline.jobs)))
        visit(name, Symbol[])
    end
    return ordered
end

"A new pipeline holding only `targets` and everything they depend on."
function prune(pipeline::Pipeline, targets)
    unknown = setdiff(targets, keys(pipeline.jobs))
    isempty(unknown) || throw(ArgumentError("no such job: " * join(unknown, ", ")))
    wanted = Set{Symbol}(targets)
    for job in Iterators.reverse(toposort(pipeline))
        job.name in wanted && union!(wanted, job.needs)
    end
    return Pipeline(filter(in(wanted) ∘ first, pipeline.jobs))
end

function Base.show(io::IO, ::MIME"text/plain", pipeline::Pipeline)
    print(io, "Pipeline of ", length(pipeline), length(pipeline) == 1 ? " job:" : " jobs:")
    for (; name, needs, policy) in toposort(pipeline)
        print(io, "\n  ")
        printstyled(io, name; bold = true)
        isempty(needs) || print(io, " after ", join(needs, ", "))
        policy.retries > 0 && print(io, " (up to ", policy.retries, " retries)")
    end
end

function execute(job::Job, inputs)
    attempts = Ref(0)
    started = time()
    function check(_, err)
        istransient(err) || return false
        @info "Retrying" job.name attempt = attempts[]
        return true
    end
    persistent = retry(; delays = delays(job.policy), check) do
        attempts[] += 1
        job.action(inputs...)
    end
    try
        value = persistent()
        return Succeeded(value, attempts[], time() - started)
    catch err
        err isa InterruptException && rethrow()
        return Failed(err, attempts[], time() - started)
    end
end

"Run every job, at most `workers` at a time, and return their outcomes by name."
function runjobs(pipeline::Pipeline; workers::Integer = Threads.nthreads())
    workers >= 1 || throw(ArgumentError("at least one worker is required"))
    pending = toposort(pipeline)
    outcomes = Dict{Symbol,Outcome}()
    ready = Channel{Tuple{Job,Vector{Any}}}(Inf)
    finished = Channel{Pair{Symbol,Outcome}}(Inf)

    @sync begin
        for _ in 1:workers
            Threads.@spawn for (job, inputs) in ready
                put!(finished, job.name => execute(job, inputs))
            end
        end
        # Only this task touches `outcomes`, so it needs no lock.
        try
            while length(outcomes) < length(pipeline)
                released = findall(job -> job.needs ⊆ keys(outcomes), pending)
                for job in pending[released]
                    blockers = filter(need -> !(outcomes[need] isa Succeeded), job.needs)
                    if isempty(blockers)
                        put!(ready, (job, Any[outcomes[need].value for need in job.needs]))
                    else
                        put!(finished, job.name => Skipped(blockers))
                    end
                end
                deleteat!(pending, released)
                push!(outcomes, take!(finished))
            end
        finally
            close(ready)
        end
    end
    return outcomes
end

"The slowest chain of dependent jobs, which no number of workers could shorten."
function criticalpath(pipeline::Pipeline, outcomes)
    origin = (seconds = 0.0, names = Symbol[])
    slowest(chains) = argmax(chain -> chain.seconds, [chains; origin])
    chains = Dict{Symbol,typeof(origin)}()
    for job in toposort(pipeline)
        before = slowest([chains[need] for need in job.needs])
        seconds = before.seconds + duration(outcomes[job.name])
        chains[job.name] = (; seconds, names = [before.names; job.name])
    end
    return slowest(collect(values(chains)))
end

function sensorpipeline()
    pipeline = Pipeline()
    connections = Threads.Atomic{Int}(0)
    addjob!(pipeline, :readings; retries = 3) do
        Threads.atomic_add!(connections, 1) < 2 && throw(TransientError("the sensor is busy"))
        return [20.5, 21.25, 19.75, 22.0]
    end
    addjob!(() -> 0.5, pipeline, :offset)
    addjob!(pipeline, :calibrated; needs = [:readings, :offset]) do readings, offset
        sleep(0.05)
        return readings .- offset
    end
    addjob!(pipeline, :forecast; needs = [:calibrated], retries = 2) do series
        length(series) >= 24 || error("a forecast needs a full day of readings")
        return sum(series) / length(series)
    end
    addjob!(println, pipeline, :publish; needs = [:forecast])
    return pipeline
end

function main(targets)
    everything = sensorpipeline()
    pipeline = isempty(targets) ? everything : prune(everything, Symbol.(targets))
    display(pipeline)

    outcomes = runjobs(pipeline; workers = 2)
    for (; name) in toposort(pipeline)
        println(rpad(name, 12), outcomes[name])
    end
    (; seconds, names) = criticalpath(pipeline, outcomes)
    @printf("Critical path: %s (%.2f s)\n", join(names, " -> "), seconds)
end

end # module

if abspath(PROGRAM_FILE) == @__FILE__
    JobScheduler.main(ARGS)
end
