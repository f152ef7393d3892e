-- What a run records, and what follows from it: the JSON holds only measurements and targets.
local workloads = require "bench.workloads"

local results = {}

---@class bench.Entry one contestant's figures on one row
---@field bytes integer?
---@field seconds number? of its best form
---@field form string?
---@field forms {form: string, seconds: number?, error: string?}[]?
---@field scratch_bytes integer?
---@field value number? of a cost
---@field error string?

---@class bench.Row
---@field number integer
---@field title string
---@field target integer? percent of a copy
---@field shrink integer
---@field read_share number of the bytes moved, those that are input
---@field entries table<string, bench.Entry> by contestant

---@alias bench.Listing {id: string, name: string, ours?: true, version?: string, absent?: string}

---@class bench.Results
---@field device "cuda"|"cpu"
---@field model string
---@field date string
---@field shrink integer
---@field contestants bench.Listing[]
---@field copy bench.Row
---@field rows bench.Row[]
---@field costs {name: string, title: string, entries: table<string, bench.Entry>}[]

-- The CPU's rows have 2^26 elements.
local CPU_ROWS = { 1, 6, 11, 19 }
local CPU_SHRINK = { [6] = 2, [19] = 2 }
local CPU_DEFAULT_SHRINK = 4
local CPU_TITLES = { [1] = "sum, 2^26", [6] = "affine pair, 2^26",
  [11] = "sum (4096, 16384), axis 1", [19] = "h = a*h + b, 2^26" }

local READ_SHARE = { [19] = 2 / 3, [20] = 2 / 3, [21] = 2 / 3, [23] = 1, [24] = 2 / 3,
  [25] = 3 / 4 }

local COSTS = {
  { "small", "warm scan of 1,024, result allocated" },
  { "medium", "warm scan of 2^20, result allocated" },
  { "launches", "launches in a warm call" },
  { "first", "first call with a new affine operator, on 10^6" },
  { "cached", "the same from the disk cache" },
  { "large", "first call with it on 2^26" },
}

local function new_row(number, device, shrink)
  local workload = workloads[number] or { title = "copy" }
  local row = { number = number, title = workload.title, target = workload.target, shrink = shrink,
    read_share = READ_SHARE[number] or 1 / 2, entries = {} }
  if device == "cpu" then
    row.title = CPU_TITLES[number] or row.title .. " (1/4 size)"
    row.shrink = shrink * (CPU_SHRINK[number] or CPU_DEFAULT_SHRINK)
    row.target = nil
  end
  return row
end

---A record with nothing measured yet.
---@param options bench.Options
---@param model string
---@return bench.Results
function results.new(options, model)
  local device, shrink = options.device, options.shrink
  local record = { device = device, model = model, date = os.date("!%Y-%m-%d"), shrink = shrink,
    contestants = {}, copy = new_row(0, device, shrink), rows = {}, costs = {} }
  local numbers = options.rows or device == "cpu" and CPU_ROWS
  for i = 1, #(numbers or workloads) do
    record.rows[i] = new_row(numbers and numbers[i] or i, device, shrink)
  end
  for i, cost in ipairs(options.costs and COSTS or {}) do
    record.costs[i] = { name = cost[1], title = cost[2], entries = {} }
  end
  return record
end

---@param entry bench.Entry?
---@return number? bytes_per_second
function results.rate(entry)
  return entry and entry.seconds and entry.bytes / entry.seconds
end

---The fastest copy that anyone made, so that a slow one of ours could not flatter us.
---@param record bench.Results
---@return number? bytes_per_second
function results.copy_rate(record)
  local best
  for _, entry in pairs(record.copy.entries) do
    local rate = results.rate(entry)
    if rate and rate > (best or 0) then best = rate end
  end
  return best
end

---@class bench.Standing
---@field percents table<string, number> of a copy, by contestant
---@field best_peer {id: string, name: string}?
---@field meets boolean? nil where there is nothing to compare with
---@field leads boolean?

---On a GPU we lead when ahead of the best peer, or within 3% of one that is above 95% of a copy.
---On the CPU the target is nine tenths of the C loop, on one thread.
---@param record bench.Results
---@param row bench.Row
---@return bench.Standing
function results.standing(record, row)
  local copy_rate, percents, best_peer, best = results.copy_rate(record), {}, nil, 0
  for _, contestant in ipairs(record.contestants) do
    local rate = results.rate(row.entries[contestant.id])
    local percent = rate and copy_rate and 100 * rate / copy_rate
    percents[contestant.id] = percent
    if percent and not contestant.ours and percent > best then
      best_peer, best = contestant, percent
    end
  end
  local standing = { percents = percents, best_peer = best_peer }
  local ours = percents.moonstride or 0
  if row.target then
    standing.meets = ours >= row.target
  elseif percents.loop then
    standing.meets = (percents["one-thread"] or 0) >= 0.9 * percents.loop
  end
  if best_peer then
    standing.leads = ours > best or record.device == "cuda" and best > 95 and ours >= 0.97 * best
  end
  return standing
end

---@param record bench.Results
---@return {contestant: table, subject: string, message: string}[]
function results.failures(record)
  local failures = {}
  local function gather(row, subject)
    for _, contestant in ipairs(record.contestants) do
      local entry = row.entries[contestant.id] or {}
      local function add(message)
        failures[#failures + 1] = { contestant = contestant, subject = subject, message = message }
      end
      if entry.error then add(entry.error) end
      for _, form in ipairs(entry.forms or {}) do
        if form.error then add(form.form .. ": " .. form.error) end
      end
    end
  end
  gather(record.copy, "the copy")
  for _, row in ipairs(record.rows) do gather(row, "row " .. row.number) end
  for _, cost in ipairs(record.costs) do gather(cost, cost.title) end
  return failures
end

---One sentence on where the run was made.
---@param record bench.Results
---@return string
function results.setting(record)
  local rate = results.copy_rate(record)
  return ("%s, %s. %s%s"):format(record.model, record.date,
    rate and ("A copy moves %.0f GB/s."):format(rate / 1e9) or "No copy was measured.",
    record.shrink > 1 and (" The data is 1/%d of its usual size."):format(record.shrink) or "")
end

return results
