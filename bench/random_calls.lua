-- Looks for cliffs under operators other than a plain sum: scans and reductions of 256 MiB, in
-- shapes that nobody chose, each as a percent of a copy.
-- usage: scripts/run bench/random_calls.lua [ROW]...   counted from 1
package.path = arg[0]:gsub("[^/]*$", "") .. "../?.lua;" .. package.path
local ms = require "moonstride"
local elements = require "bench.elements"
local measure = require "bench.measure"
local random_shapes = require "bench.random_shapes"

local BYTES, SHAPES, FLOOR = 2 ^ 28, 60, 65

local SIGNED, UNSIGNED = { ms.i8, ms.i16, [4] = ms.i32 }, { ms.u8, ms.u16, [4] = ms.u32 }

local function add(earlier, later) return earlier + later end
local function larger(earlier, later) return math.max(earlier, later) end
local function latest(earlier, later) return later ~= 0 and later or earlier end

-- A row's `make` gives an operator, a type, and the accumulator's if that differs.
local function of_scalars(name, op, accumulator)
  local function make(size, number)
    return op, (number % 2 == 0 and SIGNED or UNSIGNED)[size], accumulator
  end
  return { name = name, sizes = { 1, 1, 2, 4 }, make = make }
end

local function of_vectors(name, first, last, operator_of)
  local sizes = {}
  for size = first, last do sizes[#sizes + 1] = size end
  local function make(size)
    local T = elements.type_of_size(size, 2)
    return operator_of(T), T
  end
  return { name = ("%s, %d to %d bytes"):format(name, first, last), sizes = sizes, make = make }
end

local function chooser() return elements.fill end

local ROWS = {
  of_scalars("sum of 1, 2 or 4 bytes in `i64`", add, ms.i64),
  of_scalars("their maximum", larger),
  of_scalars("the latest that is not 0", latest),
  of_vectors("chosen whole", 2, 16, chooser),
  of_vectors("chosen whole", 17, 64, chooser),
  of_vectors("computed whole", 2, 16, elements.mixer_of),
  of_vectors("computed whole", 17, 64, elements.mixer_of),
}

local copy_rate = measure.copy_rate(4 * BYTES)

local function percent(verb, op, x, out)
  local options = { axis = 2, type = out.type, out = out }
  local seconds = measure.seconds(function() verb(op, x, options) end)
  return (x.size * x.type.size + out.size * out.type.size) / seconds / copy_rate * 100
end

---A scan is checked by induction, and a reduction against the scan.
local function measure_case(shape, op, T, accumulator)
  local x = ms.random(shape, T)
  local scanned = ms.scan(op, x, { axis = 2, type = accumulator or T })
  local reduced = ms.reduce(op, x, { axis = 2, type = accumulator or T })
  measure.expect_recurrence(function(previous, result, step)
    return op(previous, step) ~= result
  end, scanned, { x }, 2)
  measure.expect_none("a ~= b", { reduced, scanned:select(2, -1) })
  local scanning, reducing = percent(ms.scan, op, x, scanned), percent(ms.reduce, op, x, reduced)
  for _, array in ipairs { x, scanned, reduced } do array:free() end
  return scanning, reducing
end

local function summary(percents)
  table.sort(percents)
  return (" %.0f | %.0f | %.0f |"):format(percents[1], percents[SHAPES / 10], percents[SHAPES / 2])
end

local slow = {}

local function note_if_slow(figure, verb, row, T, shape)
  if figure >= FLOOR then return end
  slow[#slow + 1] = ("%.0f%% for a %s of %s in (%s): %s"):format(figure, verb, tostring(T),
    table.concat(shape, ", "), row.name)
end

local function print_row(row)
  local scans, reductions = {}, {}
  for number, case in ipairs(random_shapes(SHAPES, BYTES, row.sizes)) do
    local op, T, accumulator = row.make(case.size, number)
    scans[number], reductions[number] = measure_case(case.shape, op, T, accumulator)
    note_if_slow(scans[number], "scan", row, T, case.shape)
    note_if_slow(reductions[number], "reduction", row, T, case.shape)
  end
  print(("| %s |%s%s"):format(row.name, summary(scans), summary(reductions)))
  io.stdout:flush()
end

local chosen = #arg == 0 and ROWS or {}
for position, number in ipairs(arg) do
  chosen[position] = ROWS[tonumber(number) or 0]
    or error(("expected a row from 1 to %d, got %s"):format(#ROWS, number), 0)
end

print("| Operator | Scans: lowest | tenth | median | Reductions: lowest | tenth | median |")
print("|---|" .. ("--:|"):rep(6))
for _, row in ipairs(chosen) do print_row(row) end
print(("\n%d of %d calls are under %d%%"):format(#slow, 2 * SHAPES * #chosen, FLOOR))
for _, line in ipairs(slow) do print(line) end
