-- Real Lua functions, run as kernels and by the interpreter.
local ms = require "moonstride"
local values = require "moonstride.values"

local Vec = ms.vector(ms.i32, 4)
local Rows = ms.vector(Vec, 2)
local Mat = ms.vector(ms.f64, 3, 3)
local Odd =
  ms.struct { { "int", ms.u8 }, { "adj close", ms.f64 }, { "*/ x", ms.bool }, { "v", Vec } }
local Pair = ms.struct { { "low", ms.i64 }, { "high", ms.i64 } }

local function agrees(fn)
  local x = ms.range(1, 12)
  for position, result in ipairs { ms.map(fn, x) } do
    local expected = {}
    for index = 1, #x do
      expected[index] = values.totable((select(position, fn(index))))
    end
    assert.same(expected, result:totable())
  end
end

local function order(p, q)
  if p > q then return q, p end
  return p, q
end

local function twice(f, x)
  return f(f(x))
end
local function square(x)
  return x * x
end

local sqrt = math.sqrt
local steps = { { 2, 1, 3 }, { 3, 3, 1 }, { 1, 2, 2 } }
local weights = { 0.5, 1, 2, 4 }
local flags = { true, false, true }
local rules = { { name = "up", by = 2, keep = true }, { name = "down", by = -1.5, keep = false } }
local pairs_of = { Pair(1, 2), Pair(3, 4) }
local settings = { scale = 3, nested = { offset = 0.25 }, start = { low = 5, high = 6 } }
function settings:scaled(x)
  return self.scale * x
end

local CASES = {}

CASES["branches and early returns"] = function(x)
  local y
  if x < 3 then
    y = 1
  elseif x < 6 then
    y = 2.5
  elseif x == 7 then
    return -1
  else
    y = x
  end
  do
    local y = y * 2 -- luacheck: ignore 421
    x = x + y
  end
  return x + y
end

CASES["while, repeat and break"] = function(x)
  local count, n = 0, x
  while n ~= 1 do
    n = n % 2 == 0 and n / 2 or 3 * n + 1
    count = count + 1
  end
  repeat
    local next_one = x * 2
    x = next_one
  until next_one > 40
  local found
  while true do
    found = x
    if x % 7 == 0 then break end
    x = x + 1
  end
  return count, found
end

CASES["for loops of every form"] = function(x)
  local a, b, c, d, e, last = 0, 0, 0, 0, 0, x
  for i = x, 1, -2 do
    a = a * 3 + i
  end
  for i = 1, last do
    last, b = last - 1, b + i
  end
  for t = 0.5, x / 2, 0.25 do
    c = c + t
  end
  for i = 1, x / 2 do
    d = d + i
  end
  for i = 6, x, x < 6 and -1 or 2 do
    e = e + i
  end
  for _ = 1, 0 do
    e = 1 / 0
  end
  return a, b, c, d, e
end

CASES["and, or and not"] = function(x)
  local grade = x < 3 and 1 or x < 6 and 2 or x > 9 and x % 2 == 0 and 3 or 4
  local nested = x > 4 and (x > 8 and 0.5 or 1.5) or (x == 1 and 7 or 8)
  local grouped = x > 1 and (x < 3 and 5 or x < 5 and 6) or 7
  local flag = x > 3 and x < 9 or not (x ~= 11 or x < 0)
  local never = x > 2 and #weights > 4 and weights[5] or 0
  return grade, nested, grouped, flag, never, x <= 4 and weights[x] or -1
end

CASES["multiple assignment and results"] = function(x)
  local p, q = order(x, 6)
  p, q = q, p + q
  local v, i = Vec(), 1
  i, v[i] = i + 1, x
  return p, q, v, i, Pair(order(7, x)), (order(x, 3))
end

CASES["a part and another row assigned together"] = function(x)
  local rows = Rows()
  rows[1][2], rows[2] = x, Vec(1, 2, 3, x)
  return rows
end

CASES["calls, specialised by type and by function"] = function(x)
  return twice(square, x), twice(square, x / 2), twice(sqrt, x * x * x * x), settings:scaled(x)
end

CASES["vectors indexed at run time"] = function(x)
  local v, r = Vec(4, 3, 2, 1), Vec { 0, x, 0, 0 }
  for i = 1, #v do
    if i < #v then
      r[i] = r[i] + v[i + 1]
    else
      r[i] = v[x % 4 + 1]
    end
  end
  return r
end

CASES["a matrix product"] = function(x)
  local p, r = Mat { { x, 1, 0 }, { 0, 2, x }, { 0.5, 0, 1 } }, Mat()
  for i = 1, #p do
    for j = 1, #p[i] do
      for k = 1, 3 do
        r[i][j] = r[i][j] + p[i][k] * p[k][j]
      end
    end
  end
  return r
end

CASES["structs with any field names"] = function(x)
  local s = Odd { int = x, ["adj close"] = x / 4, ["*/ x"] = x > 5, v = { 1, 2, 3, x } }
  local copy = Odd(s)
  copy.v[2], copy["*/ x"] = s.int, not s["*/ x"]
  return s, copy, s == copy, s.v == Vec(1, 2, 3, 4)
end

CASES["a value remade before its parts change"] = function(x)
  local best = Pair(0, 0)
  for i = 1, x do
    local candidate = Pair(best)
    candidate.high = candidate.high + i
    best = candidate
  end
  best = Pair(best)
  best.low = -1
  return best
end

CASES["captured tables"] = function(x)
  local state, row, rule = 1, steps[x % 3 + 1], rules[x % 2 + 1]
  for i = 1, #row do
    state = steps[state][row[i]]
  end
  local sum = settings.nested.offset
  for i = 1, #weights do
    sum = sum + weights[i] * x
  end
  if settings.missing then sum = 0 end
  return state,
    sum,
    flags[state],
    rule.keep and rule.by or 0,
    pairs_of[x % 2 + 1],
    Pair(settings.start)
end

CASES["a choice of captured lists"] = function(x)
  local row = x > 6 and steps[1] or steps[2]
  local other = steps[3]
  if x % 2 == 0 then other = row end
  return row[x % 3 + 1], other[1]
end

CASES["names that mean something in C"] = function(int)
  local context, float, ms_fault_at, NULL, __x, t1 = int, 2, int + 1, int + 2, int + 3, int + 4
  local x, x_, x_2 = int * 2, int * 3, int * 4
  return context + float + ms_fault_at + NULL + __x + t1 + x + x_ + x_2
end

describe("a kernel agrees with the interpreter on", function()
  local names = {}
  for name in pairs(CASES) do
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(names) do
    it(name, function()
      agrees(CASES[name])
    end)
  end
end)

describe("a kernel", function()
  it("counts to the last integer without wrapping", function()
    local text = [[function(x)
      local n = 0
      for _ = math.maxinteger - x, math.maxinteger do n = n + 1 end
      for _ = math.mininteger + x, -math.huge, -2 do n = n + 100 end
      for i = 1, 3 do i = i * 0.5 n = n + i end
      return n
    end]]
    assert.same({ 104, 207 }, ms.map(text, ms.array({ 0, 3 }, ms.i64)):totable())
  end)

  it("gives an operator's tables the accumulator's type", function()
    local empty = { low = 0, high = 0 }
    local function widest(p, q)
      if p.low > p.high then return empty end
      return q.low > q.high and { low = 0, high = 0 }
        or { low = math.min(p.low, q.low), high = math.max(p.high, q.high) }
    end
    local x = ms.array({ { low = 2, high = 3 }, { low = 1, high = 2 } }, Pair)
    local spans = ms.scan(function(p, q)
      return widest(p, q)
    end, x)
    assert.same({ { low = 2, high = 3 }, { low = 1, high = 3 } }, spans:totable())
  end)

  it("takes a type or a builtin as its function", function()
    local x = ms.array({ 4, 9 }, ms.i64)
    assert.same({ 2, 3 }, ms.map(math.sqrt, x):totable())
    assert.same({ low = 9, high = 9 }, ms.map(Pair, { x, x }):totable()[2])
  end)

  it("tells apart builtins that share their code", function()
    local x = ms.array({ 6, 3 }, ms.i32)
    assert.same({ 2, 7 }, { ms.reduce(ms.bit.band, x), ms.reduce(ms.bit.bor, x) })
  end)

  it("reads and writes captured arrays, by rows and by parts", function()
    local table_of = ms.array({ { 1, 2, 3 }, { 4, 5, 6 } }, ms.f16):flip(2)
    local out = ms.zeros(2, Odd)
    local function total(row)
      local sum = 0
      for j = 1, #row do
        sum = sum + row[j]
      end
      return sum
    end
    ms.foreach(2, function(i)
      out[i]["adj close"] = total(table_of[i]) + table_of[i][1] / 8
      out[i].v[i] = table_of.shape[2] * 10 + table_of.size
    end)
    assert.same({ 6.375, 15.75 }, out:field("adj close"):totable())
    assert.same({ { 36, 0, 0, 0 }, { 0, 36, 0, 0 } }, out:field("v"):totable())
  end)

  it("reads an element before a later call writes it", function()
    local cell, out = ms.array({ 1 }, ms.i64), ms.zeros(1, ms.i64)
    local function bump()
      cell[1] = cell[1] * 10
      return cell[1]
    end
    ms.foreach(1, function(i)
      out[i] = cell[1] + bump() + cell[1]
    end)
    assert.equal(21, out[1])
  end)

  it("zeroes the padding of what it makes", function()
    local Padded = ms.struct { { "a", ms.u8 }, { "b", ms.u32 } }
    assert.equal(
      "\7\0\0\0\1\0\0\0",
      ms.map(function(x)
        return Padded(x, 1)
      end, ms.range(7, 7)):tobytes()
    )
  end)

  it("puts fields where they belong, after padding of any length", function()
    for length = 1, 8 do
      local Bytes = ms.vector(ms.u8, length)
      local Padded = ms.struct { { "a", Bytes }, { "b", ms.u64 }, { "c", Bytes } }
      local made = ms.map(function(x)
        local bytes = Bytes()
        for i = 1, #bytes do bytes[i] = x end
        return Padded(bytes, 1, bytes)
      end, ms.range(7, 7))
      local padded = ("\7"):rep(length) .. ("\0"):rep(8 - length)
      assert.equal(padded .. "\1" .. ("\0"):rep(7) .. padded, made:tobytes())
    end
  end)
end)
