-- Runs random functions, many to a kernel, and compares each with the interpreter: the same bits
-- where Lua gives a result, and a fault where it raises an error.
local compiler = require "moonstride.compiler"
local grammar = require "spec.differential.grammar"
local ms = require "moonstride"
local names = require "spec.differential.names"
local support = require "spec.support"

local trials = {}

-- One function that needs a defence against a compiler's fault brings it on its whole kernel, where
-- it could hide others. Terse functions often do, so they go few to a kernel.
local FUNCTIONS_PER_KERNEL, ROWS = { long = 50, terse = 10 }, { long = 24, terse = 100 }

local INTEGERS = {
  0, 1, -1, 2, 5, 44, 45, 63, 64, -77, 255, 256, 65536, 0x7FFFFFFF, -0x80000000, 0x100000001,
  0x20000000000001, 0x1000001000000001, math.maxinteger, math.mininteger,
}
local FLOATS = {
  0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 44.0, 254.9, 255.0, 300.75, 65520.0, 2.0 ^ 31, 2.0 ^ 53,
  2.0 ^ 63, -2.0 ^ 63, 2.0 ^ 64, 1e-310, 1e300, math.huge, -math.huge, 0 / 0,
}
local SHORTS = { 0, 1, -1, 127, -128, 300, -12345, 0x7FFF, -0x7FFF, -0x8000, -0x8000 }

-- For each parameter: its format for string.pack, and the values that it takes.
local COLUMNS = {
  { "i8", INTEGERS },
  { "i8", INTEGERS },
  { "d", FLOATS },
  { "d", FLOATS },
  { "i4", { 0, 1, -1, 12, 43, 44, 45, 56, 100, -32, 300, 0x7FFFFFFF, -0x80000000 } },
  { "B", { 0, 1, 3, 44, 127, 128, 255 } },
  { "f", { 0.0, -0.0, 1.5, -3.25, 70000.0, 2.0 ^ 24, 2.0 ^ -140, 2.0 ^ 127, 0 / 0 } },
  { "b", { 0, 1, -1, 44, -77, 127, -127, -128, -128 } },
  { "i2", SHORTS },
  { "i2", SHORTS },
  { "I2", { 0, 1, 255, 256, 0x7FFF, 0x8000, 0xFFFF } },
  { "I4", { 0, 1, 65535, 65536, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF } },
}

-- What the grammar can write and the language refuses.
local REASONS = {
  "has no integer representation", "out of range", "cannot assign a part of", "always fails",
}

local function is_accepted(text)
  local accepted, message = pcall(compiler.infer, names.compile(text), grammar.TYPES)
  if accepted then return true end
  for _, reason in ipairs(REASONS) do
    if message:find("^%[string .-%]:%d+: [^\n]*" .. reason .. ".*\n *%^") then return false end
  end
  error(("refused without a line or a known reason: %s\n%s"):format(message, text))
end

-- One function that calls the one of `texts` that its first argument names.
local function dispatcher(texts)
  local functions, lines = {}, { "function(which, " .. grammar.PARAMETERS .. ")" }
  for which, text in ipairs(texts) do
    functions["case" .. which] = names.compile(text)
    lines[which + 1] = ("if which == %d then return case%d(%s) end"):format(
      which, which, grammar.PARAMETERS)
  end
  return ms.fn(table.concat(lines, "\n") .. "\nreturn 0, 0.0 end", functions)
end

local function as_arrays(rows)
  local which = {}
  for index, row in ipairs(rows) do which[index] = row.which end
  local arrays = { ms.array(which, ms.i32) }
  for position, column in ipairs(COLUMNS) do
    local bytes = {}
    for index, row in ipairs(rows) do bytes[index] = string.pack(column[1], row[position]) end
    arrays[position + 1] = ms.frombytes(table.concat(bytes), grammar.TYPES[position])
  end
  return arrays
end

-- Every NaN is alike: Lua says nothing of its sign or payload.
local function show(integer, float)
  return ("%d, %s"):format(integer, float ~= float and "nan" or ("%a"):format(float))
end

local function mismatch(row, outcome)
  local arguments = {}
  for index, value in ipairs(row) do arguments[index] = ("%q"):format(value) end
  error(("for (%s) Lua gives %s, but the kernel gives %s:\n%s"):format(
    table.concat(arguments, ", "), row.expected, outcome, row.text), 0)
end

-- The rows for which Lua gives results, and for each function the first for which it does not.
local function interpret(texts, random, rows)
  local sound, faulty = {}, {}
  for which, text in ipairs(texts) do
    local fn, has_fault = names.interpret(text), false
    for _ = 1, rows do
      local row = { which = which, text = text }
      for position, column in ipairs(COLUMNS) do row[position] = column[2][random(#column[2])] end
      local ran, integer, float = pcall(fn, table.unpack(row))
      row.expected = ran and show(integer, float) or tostring(integer)
      if ran or not has_fault then table.insert(ran and sound or faulty, row) end
      has_fault = has_fault or not ran
    end
  end
  return sound, faulty
end

local function run(fn, rows)
  local integers, floats = ms.map(fn, as_arrays(rows))
  return integers:totable(), floats:totable()
end

local function check_results(fn, rows)
  local ran, integers, floats = pcall(run, fn, rows)
  if not ran then
    assert(#rows > 0 and integers:find("%]:%d+: "), integers)
    if #rows == 1 then mismatch(rows[1], integers) end
    for _, row in ipairs(rows) do check_results(fn, { row }) end
    error(integers)
  end
  for index, row in ipairs(rows) do
    local outcome = show(integers[index], floats[index])
    if outcome ~= row.expected then mismatch(row, outcome) end
  end
end

local function check_fault(fn, row)
  -- Two elements take the kernel that many do.
  local ran, outcome, floats = pcall(run, fn, { row, row })
  if ran then mismatch(row, show(outcome[1], floats[1])) end
  if not outcome:find("%]:%d+: .*\n *%^") then mismatch(row, outcome) end
end

-- Checks `count` accepted functions of a style. `inspect(fn, arrays)` is given each kernel's call.
function trials.run(style, seed, count, inspect)
  local random = support.random(seed)
  local generate = grammar.generator(random, style)
  local totals = { functions = 0, refused = 0, results = 0, faults = 0 }
  while totals.functions < count do
    local texts = {}
    while #texts < math.min(FUNCTIONS_PER_KERNEL[style], count - totals.functions) do
      local text = generate()
      if is_accepted(text) then
        texts[#texts + 1] = text
      else
        totals.refused = totals.refused + 1
      end
    end
    local fn, sound, faulty = dispatcher(texts), interpret(texts, random, ROWS[style])
    if #sound > 0 then check_results(fn, sound) end
    for _, row in ipairs(faulty) do check_fault(fn, row) end
    if inspect then inspect(fn, as_arrays(sound)) end
    totals.functions, totals.results = totals.functions + #texts, totals.results + #sound
    totals.faults = totals.faults + #faulty
  end
  return totals
end

return trials
