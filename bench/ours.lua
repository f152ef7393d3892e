-- The worker that measures moonstride (see worker.lua). With arguments it answers that one request:
-- it runs itself so for the figures that only a new process can give.
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua;" .. package.path
local json = require "dkjson"
local ms = require "moonstride"
local costs = require "bench.costs"
local measure = require "bench.measure"
local shell = require "bench.shell"
local workloads = require "bench.workloads"

local COPY_BYTES = 2 ^ 30
local FIRST_CALL, LARGE_FIRST_CALL = 1000000, 2 ^ 26

local function in_new_process(request, subject, shrink, setting)
  local command = { "env", arg[-1], arg[0], request, subject, shrink }
  if setting then table.insert(command, 2, setting) end
  return json.decode(shell.output(command)) or error("its process ended without an answer", 0)
end

local function collect()
  collectgarbage()
  collectgarbage() -- what the first pass finalized
end

local requests = {}

---All that a call holds beside its arguments, at its peak. The library keeps scratch between calls,
---so this needs a new process, and counts what preparing the data left behind.
function requests.scratch(row, shrink)
  workloads[row].prepare(shrink)
  collect()
  local inherited = ms.stats().bytes
  local case = workloads[row].prepare(shrink)
  collect()
  -- Fills memory up to its earlier peak, so that every further byte makes a new one.
  local ballast = ms.zeros(ms.stats().peak_bytes - ms.stats().bytes, ms.u8)
  local before = ms.stats().bytes
  case.run()
  local scratch = ms.stats().peak_bytes - before + inherited
  ballast:free()
  case.check() -- to leave its kernels in the cache too
  return { scratch_bytes = scratch }
end

function requests.rehearse(row, shrink)
  return row > 0 and in_new_process("scratch", row, shrink) or {}
end

function requests.measure(row, shrink)
  if row == 0 then
    local bytes = math.floor(COPY_BYTES / shrink)
    local seconds = 2 * bytes / measure.copy_rate(bytes)
    return { bytes = 2 * bytes, forms = { { form = "assign", seconds = seconds } } }
  end
  local case = workloads[row].prepare(shrink)
  case.run()
  case.check()
  local seconds = measure.seconds(case.run)
  return { bytes = case.bytes, forms = { { form = "default options", seconds = seconds } } }
end

function requests.first_call(name, shrink)
  local size = name == "large" and math.ceil(LARGE_FIRST_CALL / shrink) or FIRST_CALL
  return { value = costs.first_call(name ~= "cached", size) }
end

local cache

function requests.cost(name, shrink)
  if name == "first" or name == "large" or name == "cached" then
    if name ~= "cached" then cache = shell.output { "mktemp", "-d" }:match("[^\n]+") end
    assert(cache, "no first call has filled the cache")
    return in_new_process("first_call", name, shrink, "MOONSTRIDE_CACHE=" .. cache)
  end
  return { value = costs[name](shrink) }
end

local function say(answer)
  io.write(json.encode(setmetatable(answer, { __jsontype = "object" })), "\n")
  io.flush()
end

local function answer(request, subject, shrink)
  local succeeded, result = pcall(requests[request], tonumber(subject) or subject, tonumber(shrink))
  collect()
  say(succeeded and result or { error = tostring(result) })
end

if arg[1] then return answer(arg[1], arg[2], arg[3]) end
say { version = shell.output { arg[-1], "--version" }:match("%d[%d.]*") }
for line in io.lines() do
  answer(line:match("(%S+) (%S+) (%S+)"))
end
