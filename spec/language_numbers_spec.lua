-- Operators and libraries on numbers, against the interpreter, and the types of their results.
local compiler = require "moonstride.compiler"
local ms = require "moonstride"
local support = require "spec.support"

local huge, nan = math.huge, 0 / 0
local on_lua54 = support.lua54 and it or pending

local function alike(expected, actual, tolerance)
  if expected == actual or expected ~= expected and actual ~= actual then return true end
  return tolerance and math.abs(expected - actual) <= tolerance * math.abs(expected)
end

-- Runs up to 16 expressions as one kernel, on every pair of a left and a right value.
local function agrees(expressions, left, right, tolerance)
  local fn = ms.fn("function(a, b) return (" .. table.concat(expressions, "), (") .. ") end")
  local results = { ms.map(fn, { left:reshape { #left, 1 }, right }) }
  for position, text in ipairs(expressions) do
    local actual = results[position]:totable()
    for i, a in ipairs(left:totable()) do
      for j, b in ipairs(right:totable()) do
        local expected = select(position, fn(a, b))
        local report =
          { text, tostring(a), tostring(b), tostring(expected), tostring(actual[i][j]) }
        assert(alike(expected, actual[i][j], tolerance), table.concat(report, " | "))
      end
    end
  end
end

local function integers(with_zero)
  local list = { 1, -1, 2, -3, 7, 31, 32, 63, 64, -63, -64, 1000003, -2147483649 }
  if support.lua54 then
    for _, value in ipairs { math.maxinteger, math.mininteger, 9007199254740993 } do
      list[#list + 1] = value
    end
  end
  if with_zero then list[#list + 1] = 0 end
  return ms.array(list, ms.i64)
end

local function floats()
  return ms.array {
    0, -1 / huge, 1, -1, 0.1, -2.5, 7.75, 2 ^ 53, 2 ^ 63, -2 ^ 63, huge, -huge, nan,
  }
end

local COMPARISONS = { "a < b", "a <= b", "a > b", "a >= b", "a == b", "a ~= b", "b < a", "b >= a" }

describe("numbers in a kernel", function()
  on_lua54("wrap and shift as 64-bit integers", function()
    agrees({
      "a + b", "a - b", "a * b", "-a", "a & b", "a | b", "a ~ b", "~a", "a << b", "a >> b",
      "a << 3", "a >> 60", "math.abs(a)", "math.ult(a, b)", "math.min(a, b, 5)", "math.max(a, b)",
    }, integers(true), integers(true))
  end)

  on_lua54("divide integers rounding down", function()
    agrees({
      "a // b", "a % b", "a / b", "math.fmod(a, b)", "a // 8", "a % 8", "a // 7", "a % 7",
      "a // -7", "a % -7", "(a & 255) // 3", "(a & 255) % (b & 7 | 1)", "a // 1", "a % 1",
    }, integers(true), integers(false))
  end)

  on_lua54("fold constants to what Lua computes", function()
    agrees({
      "-7 // 2", "-7 % 3", "7 % -3", "1 << 62", "1 << 63", "-1 >> 1", "2 ^ 10", "1 / 0",
      "6 >> 1.0", "math.maxinteger + 1", "math.mininteger // -1", "0xFFFFFFFFFFFFFFFF",
      "4294967296 * 4294967297", "9007199254740993 - 1", "math.floor(-2.5)", "1 / -0.0",
    }, integers(), integers())
  end)

  on_lua54("do float arithmetic bit for bit", function()
    agrees({
      "a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "1 / -a", "a * b + 0.1", "a ^ 2",
      "math.fmod(a, b)", "math.sqrt(a)", "math.abs(a)", "a - -b",
    }, floats(), floats())
  end)

  it("compare floats", function()
    agrees(COMPARISONS, floats(), floats())
  end)

  it("compare an integer with a float exactly", function()
    agrees(COMPARISONS, integers(true), floats())
    agrees(COMPARISONS, ms.array({ 16777217, 16777216 }, ms.i32), ms.array({ 16777216 }, ms.f32))
  end)

  it("have Lua's math library", function()
    agrees({
      "math.sin(a)", "math.cos(a)", "math.tan(a)", "math.asin(b)", "math.acos(b)", "math.atan(a)",
      "math.exp(a)", "math.log(a)", "math.log(a, 2)", "math.log(a, 10)", "math.log(a, b)", "a ^ b",
      "math.deg(a)", "math.rad(a) + math.pi", "math.floor(-a)", "math.ceil(a)",
    }, ms.array { 0.25, 1.5, 8, 100 }, ms.array { 0.125, 0.5, 0.9 }, 1e-14)
  end)

  it("have LuaJIT's bit library", function()
    local words = ms.array({ 0, 1, -1, 5, 31, 32, 33, 0x12345678, 0x80000000, 0x1FFFFFFFF }, ms.i64)
    agrees({
      "bit.tobit(a)", "bit.bnot(a)", "bit.bswap(a)", "bit.band(a, b)", "bit.bor(a, b, 64)",
      "bit.bxor(a, b)", "bit.lshift(a, b)", "bit.rshift(a, b)", "bit.arshift(a, b)",
      "bit.rol(a, b)", "bit.ror(a, b)", "bit.band(a * 1.0, 0xFFFF)",
    }, words, words)
    assert.equal(0x78563412, compiler.bit.bswap(0x12345678))
    assert.equal(-0x80000000, compiler.bit.lshift(1, 31))
  end)

  it("split floats", function()
    local whole, part = ms.map(function(x)
      return math.modf(x)
    end, ms.array { 3.75, -0.5, -2 ^ 40 })
    assert.equal(ms.i64, whole.type)
    assert.same({ 3, 0, -2 ^ 40 }, whole:totable())
    assert.same({ 0.75, -0.5, 0 }, part:totable())
    local fraction = "function(x) local _, part = math.modf(x) return part end"
    assert.same({ 0, 0.25 }, ms.map(fraction, ms.array { huge, 1.25 }):totable())
    support.fails(function()
      return ms.map("math.modf(a)", ms.array { huge }):totable()
    end, "the result of math.modf does not fit i64")
  end)

  local ldexp = rawget(math, "ldexp")
  local with_ldexp = ldexp and it or pending
  with_ldexp("scale by powers of two, rounding once", function()
    local values = { 0, 1, -1.5, 1 + 2 ^ -23, 1 + 2 ^ -52, 2 - 2 ^ -52, 3 * 2 ^ -149, 2 ^ -1074,
      2 ^ 127, -2 ^ 1023, huge, -huge }
    local exponents = { -2 ^ 31, 2 ^ 31 - 1 }
    for _, edge in ipairs { 0, 127, 149, 276, 1023, 1074, 2097 } do
      for near = edge - 2, edge + 2 do
        exponents[#exponents + 1] = near
        exponents[#exponents + 1] = -near
      end
    end
    local function scale(a, exponent) return ldexp(a, exponent) end
    for _, T in ipairs { ms.f32, ms.f64 } do
      for _, value in ipairs(values) do
        local expected = {}
        for i, exponent in ipairs(exponents) do expected[i] = T(scale(T(value), exponent)) end
        local inputs = { ms.full(#exponents, T(value), T), ms.array(exponents):cast(ms.i32) }
        assert.same(expected, ms.map(scale, inputs):totable())
      end
      local odd = ms.map(scale, { ms.array({ nan, -1 }, T), ms.array({ 3, -5000 }, ms.i32) })
      assert.is_true(odd[1] ~= odd[1] and 1 / odd[2] == -huge)
    end
  end)

  it("spread NaN through min and max", function()
    local x, y = ms.array { nan, 1, 1 }, ms.array { 1, nan, 2 }
    local low, high = ms.map("function(a, b) return math.min(a, b), math.max(a, b) end", { x, y })
    assert.is_true(
      low[1] ~= low[1] and low[2] ~= low[2] and high[1] ~= high[1] and high[2] ~= high[2]
    )
    assert.same({ 1, 2 }, { low[3], high[3] })
  end)

  it("cast as plain Lua does", function()
    local casts = {}
    for name in ("i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 bool"):gmatch("%S+") do
      casts[#casts + 1] = ("ms.%s(a)"):format(name)
    end
    -- The last five lie on or just past ties, where rounding through f32 first would go wrong.
    local values = ms.array {
      0, 0.9, -1.5, 127.9, 300.5, -300.5, 65519.9, 65520.5, 3e9 + 0.5, -3e9 - 0.5, 1e19, -1e30,
      6e-8, 2.9e-8, huge, nan, 1 + 2 ^ -11 + 2 ^ -40, 1 + 2 ^ -8 + 2 ^ -40, 1 + 2 ^ -11,
      1 + 3 * 2 ^ -11, 2 ^ -25 + 2 ^ -70,
    }
    agrees(casts, values, ms.array { 0 })
    agrees(casts, integers(true), ms.array { 0 })
  end)

  it("keep every 16-bit float through a read and a store", function()
    local bits = ms.range(0, 65535, ms.u16)
    for _, T in ipairs { ms.f16, ms.bf16 } do
      local back = ms.map(function(x)
        return T(x)
      end, bits:view(T)):view(ms.u16)
      local changed = ms.map("a == a and b ~= c", { bits:view(T), bits, back })
      assert.equal(0, ms.sum(changed))
    end
  end)

  it("hash in u64", function()
    local mix = [[function(x)
      local z = ms.u64(x) * ms.u64 "0x9E3779B97F4A7C15"
      z = (z ~ z >> 30) * 0xBF58476D1CE4E5B9
      z = (z ~ z >> 27) * 0x94D049BB133111EB
      z = z ~ z >> 31
      return z, z % 10, z > 0, z > ms.i8(-1)
    end]]
    local hash, digit, positive, above = ms.map(mix, ms.array({ 1 }, ms.i32))
    -- SplitMix64's first output from seed 0, which is 16294208416658607535.
    assert.is_true(hash[1] == ms.u64 "0xE220A8397B1DCDAF")
    assert.same({ 5, true, true }, { digit[1], positive[1], above[1] })
  end)

  it("order a u64 and a signed integer by value", function()
    local HUGE = ms.u64 "0xFFFFFFFFFFFFFFFE"
    local unsigned = ms.array({ 1, 1, HUGE, HUGE }, ms.u64)
    local signed = ms.array({ -1, 5, -1, 5 }, ms.i8)
    local text = "math.min(a, b), math.min(b + 0, a), math.max(a, b), math.max(b + 0, a)"
    for index, result in ipairs { ms.map(text, { unsigned, signed }) } do
      local expected = index <= 2 and ms.array({ -1, 1, -1, 5 }, ms.i64)
        or ms.array({ 1, 5, HUGE, HUGE }, ms.u64)
      assert.equal(expected.type, result.type)
      assert.equal(expected:tobytes(), result:tobytes())
    end
  end)

  it("do complex arithmetic", function()
    local z, w = ms.array({ ms.c128(1, 2) }, ms.c128), ms.array({ ms.c64(3, -4) }, ms.c64)
    local text = "function(z, w) return z + w, 1 - z, z * w, z / w, 2 * -z, 5 / w, z / 2 end"
    local expected =
      { { 4, -2 }, { 0, -2 }, { 11, 2 }, { -0.2, 0.4 }, { -2, -4 }, { 0.6, 0.8 }, { 0.5, 1 } }
    for index, result in ipairs { ms.map(text, { z, w }) } do
      support.close(expected[index], { result[1].re, result[1].im }, 1e-6)
    end
  end)
end)

describe("the type of a result", function()
  for _, case in ipairs {
    { "a + b", "u8 u8", "i64" },
    { "a + b", "u64 i8", "u64" },
    { "a + b", "f16 bf16", "f32" },
    { "a + b", "i64 f32", "f32" },
    { "a + b", "f32 f64", "f64" },
    { "a * b", "c64 f64", "c128" },
    { "a * 0.5", "c64", "c64" },
    { "a / b", "i8 i8", "f64" },
    { "a ^ 2", "i32", "f64" },
    { "a * 0.5", "i32", "f64" },
    { "(1 - 0.95) * a * math.pi", "f32", "f32" },
    { "a * math.sqrt(2)", "f32", "f32" },
    { "math.sqrt(a)", "f16", "f32" },
    { "math.floor(a)", "f32", "i64" },
    { "math.max(a, b)", "u8 u8", "u8" },
    { "math.max(a, b)", "u8 i8", "i16" },
    { "math.max(a, 0)", "i32", "i32" },
    { "math.max(a, 300)", "u8", "i64" },
    { "a > b and a or b", "u16 u16", "u16" },
    { "a > 0 and a or 0", "f32", "f32" },
    { "a > 0 and 1 or 0", "f32", "i64" },
    { "ms.f16(a)", "f64", "f16" },
    { "ms.f16(a) + 1", "f64", "f32" },
    { "a", "f16", "f32" },
    { "math.type(a) == 'integer' and a or 0.5", "i8", "i8" },
    { "function(x) local s = 0 for _ = 1, 3 do s = s + x end return s end", "f32", "f32" },
    {
      "function(x) local s = 0 for i = 1, 3 do s = s + 0.5 * i end return s * x end",
      "f32",
      "f32",
    },
    { "function(x) local s = 1000 if x > 1 then s = x end return s end", "u8", "i64" },
    { "function(x) x = x + 1 return x end", "u8", "i64" },
    { "function(x) local p, q = 0, 0 for _ = 1, 2 do p = q q = x end return p end", "f32", "f32" },
  } do
    it(("%s over %s is %s"):format(case[1], case[2], case[3]), function()
      local arguments = {}
      for name in case[2]:gmatch("%S+") do
        arguments[#arguments + 1] = ms[name]
      end
      assert.equal(case[3], compiler.infer(case[1], arguments)[1].name)
    end)
  end

  it("is marked when it is weak", function()
    local results = compiler.infer("function(x) return 1, x end", { ms.i64 })
    assert.same({ true, false }, results.weak)
  end)
end)
