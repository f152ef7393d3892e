-- Looks for cliffs: sums over many element sizes, lengths and splits, and then other everyday
-- calls, each as a percent of a copy.
-- usage: scripts/run bench/sweep.lua [sizes] [lengths] [splits] [narrow-splits] [outer] [inner]
--                                    [scans] [reductions] [compactions] [maps]
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua;" .. package.path
local ms = require "moonstride"
local jobs = require "bench.jobs"
local measure = require "bench.measure"
local survey = require "bench.survey"

local GIBIBYTE = 2 ^ 30

local WORDS = { ms.u64, ms.u32, ms.u16, ms.u8 }

---A vector of the widest integers that fill `size` bytes.
local function type_of_size(size)
  for _, word in ipairs(WORDS) do
    if size % word.size == 0 then
      return ms.vector(word, math.floor(size / word.size)), word
    end
  end
end

local function seconds_to_sum(shape, axis, T, word)
  local x, out = ms.random(shape, T), ms.zeros(shape, T)
  local options = { axis = axis, type = T, out = out }
  local seconds = measure.seconds(function()
    ms.scan(ms.ops.add, x, options)
  end)
  measure.expect_recurrence(function(previous, result, step)
    return word(previous + step) ~= result
  end, T == word and out or out:view(word), { T == word and x or x:view(word) }, axis)
  local bytes = 2 * x.size * T.size
  x:free()
  out:free()
  return seconds, bytes
end

local copy_rate = measure.copy_rate(GIBIBYTE)

local function report(label, seconds, bytes)
  print(("%-34s %10.1f us %6.1f%%"):format(label, seconds * 1e6, bytes / seconds / copy_rate * 100))
  io.stdout:flush()
end

local function sweep_splits(T, extents)
  local elements = GIBIBYTE / T.size
  for _, extent in ipairs(extents) do
    local other = math.floor(elements / extent)
    for _, shape in ipairs { { extent, other }, { other, extent } } do
      for axis = 1, 2 do
        local label = ("%s (%d, %d), axis %d"):format(T.name, shape[1], shape[2], axis)
        report(label, seconds_to_sum(shape, axis, T, T))
      end
    end
  end
end

local sweeps = {}

function sweeps.sizes()
  local SIZES = {
    1, 2, 3, 4, 6, 7, 8, 12, 16, 20, 24, 32, 33, 36, 48, 51, 60, 63, 64, 96, 128, 256,
  }
  for _, size in ipairs(SIZES) do
    local T, word = type_of_size(size)
    report(size .. "-byte elements", seconds_to_sum({ math.floor(GIBIBYTE / size) }, 1, T, word))
  end
end

function sweeps.lengths()
  for power = 10, 31 do
    local shape = { math.floor(2 ^ power) }
    report("2^" .. power .. " elements", seconds_to_sum(shape, 1, ms.u32, ms.u32))
  end
end

function sweeps.splits()
  sweep_splits(ms.u32, { 2, 3, 5, 9, 16, 33, 99, 133, 500, 600, 1000, 4097, 16383 })
end

sweeps["narrow-splits"] = function()
  sweep_splits(ms.u16, { 3, 64, 1000, 4097 })
  sweep_splits(ms.u8, { 3, 64, 1000, 4097 })
end

local GRID_SIZES = {
  1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 13, 16, 20, 24, 32, 33, 36, 43, 48, 55, 60, 62, 63, 64,
}

---Prints a grid: one axis of each size of element, with few columns and then with few rows.
local function sweep_grid(axis, columns, rows)
  print(("bytes; %s columns; %s rows"):format(table.concat(columns, " "), table.concat(rows, " ")))
  for _, size in ipairs(GRID_SIZES) do
    local T, word = type_of_size(size)
    io.write(("%3d"):format(size))
    for position = 1, #columns + #rows do
      local extent = columns[position] or rows[position - #columns]
      local other = math.floor(GIBIBYTE / size / extent)
      local shape = columns[position] and { other, extent } or { extent, other }
      local seconds, bytes = seconds_to_sum(shape, axis, T, word)
      io.write(("%5.0f"):format(bytes / seconds / copy_rate * 100))
    end
    print()
  end
end

function sweeps.outer()
  sweep_grid(1, { 3, 9, 17, 33, 100, 133, 1000, 1024, 4097 }, { 3, 100, 1000 })
end

function sweeps.inner() sweep_grid(2, { 3, 17, 100, 1000, 4097 }, { 3 }) end

---Prints a table of one group of bench/jobs.lua.
local function sweep_jobs(group, cells)
  io.write("| ", group, " |")
  for _, cell in ipairs(cells) do io.write(" ", cell.title, " |") end
  print("\n|---|" .. ("--:|"):rep(#cells))
  for _, job in ipairs(jobs) do
    if job.group == group then
      io.write("| ", job.name, " |")
      for _, cell in ipairs(cells) do
        survey.check(job, cell)
        io.write((" %.0f |"):format(survey.rate(job, cell) / copy_rate * 100))
      end
      print()
    end
  end
end

---Each shape has 0 for the extent that makes up the size.
local function cells_along(axis, shapes)
  local cells = {}
  for position, shape in ipairs(shapes) do
    local title = table.concat(shape, ", "):gsub("%f[%d]0", "n")
    cells[position] = { shape = shape, along = axis, title = title }
  end
  return cells
end

local BATCHES = cells_along(2, {
  { 0, 3 }, { 0, 100 }, { 0, 1001 }, { 0, 50001 }, { 0, 7, 3 }, { 0, 12, 100 }, { 0, 1920, 3 },
  { 0, 300, 100 }, { 0, 300, 1024 }, { 1, 0, 1001 },
})

function sweeps.scans() sweep_jobs("scans", BATCHES) end
function sweeps.reductions() sweep_jobs("reductions", BATCHES) end

function sweeps.maps()
  sweep_jobs("maps", cells_along(1, { { 0, 3 }, { 0, 1001 }, { 0, 1024 } }))
end

function sweeps.compactions()
  local cells = {}
  for position, rarity in ipairs { 1, 2, 10, 1000 } do
    cells[position] = { shape = { 0 }, along = rarity, title = "1 in " .. rarity }
  end
  sweep_jobs("compactions", cells)
end

local NAMES = {
  "sizes", "lengths", "splits", "narrow-splits", "outer", "inner", "scans", "reductions",
  "compactions", "maps",
}

print(("copy: %.0f GB/s"):format(copy_rate / 1e9))
for _, name in ipairs(#arg > 0 and arg or NAMES) do
  assert(sweeps[name], ("expected one of %s, got %s"):format(table.concat(NAMES, ", "), name))()
end
