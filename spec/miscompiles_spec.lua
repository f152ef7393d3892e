-- Varies by: device
-- Tuned as: by_parts=0
-- Functions that NVIDIA's compilers, or GCC, have been seen to get wrong (see docs/internals.md).
local ms = require "moonstride"
local support = require "spec.support"

describe("an absolute value", function()
  it("of NaN is neither above nor below anything", function()
    local function signs(x)
      local size = math.abs(x)
      return (size >= 0 and 1 or 0) + (size > -1 and 2 or 0) + (size < 0 and 4 or 0)
    end
    for _, T in ipairs { ms.f16, ms.f32, ms.f64 } do
      assert.same({ 0, 3, 3 }, ms.map(signs, ms.array({ 0 / 0, -2.5, 0 }, T)):totable())
    end
  end)

  it("of NaN inside the math library leaves the result unordered", function()
    local calls = { "a % 3", "a ^ 4", "math.fmod(a, 3)", "math.atan(a)", "math.acos(a)",
      "math.exp(a)", "math.cos(a)", "math.sqrt(a * a)", "ms.f32(math.abs(ms.f64(a)))" }
    local text = table.concat(calls, " >= 0, ") .. " >= 0"
    for index, ordered in ipairs { ms.map(text, ms.array({ 0 / 0, 0.5 }, ms.f32)) } do
      assert.same({ false, true }, ordered:totable(), calls[index])
    end
  end)

  it("of the lowest integer is negative, as in Lua", function()
    local lowest = ms.frombytes(("\0"):rep(7) .. "\128", ms.i64)
    local function is_below(a, limit) return (math.abs(a) < limit) == (limit > 0) end
    assert.is_true(ms.map(is_below, { lowest, ms.array({ 12 }, ms.u64) })[1])
    assert.is_true(ms.map("math.abs(a) < 0", lowest)[1])
  end)
end)

describe("an absolute value made of shifts and masks", function()
  local FORMS = {
    { ms.i64, "local m = -(x >> 63) local r = (x ~ m) - m" },
    { ms.i64, "local m = -(x >> 63) local r = (x + m) ~ m" },
    { ms.i64, "local r = x >> 63 == 1 and -x or x" },
    { ms.i64, "local r = x >> 63 == 1 and x * -1 or x" }, -- has no subtraction to hide
    { ms.i64, "local r = math.ult(x, 1 << 63) and x or ~x + 1" },
    { ms.i32, "local m = bit.arshift(x, 31) local r = ms.i32(bit.bxor(x, m) - m)" },
    { ms.i32, "local r = ms.i32(x >> 63 == 1 and -x or x)" },
    { ms.i32, "local r = ms.i32(x >> 63 == 1 and x * -1 or x)" },
    { ms.i16, "local r = ms.i16(x >> 63 == 1 and -x or x)" },
  }
  local with_nvdisasm = support.can_disassemble and it or pending

  for _, form in ipairs(FORMS) do
    local T, body = form[1], form[2]
    local sign = "function(x) " .. body .. " return r >> 63 == 1 and 7 or 9 end"
    local function lowest_and_others()
      local zeros = ("\0"):rep(T.size - 1)
      return ms.frombytes(zeros .. "\128" .. zeros .. "\129" .. zeros .. "\1" .. zeros .. "\0", T)
    end

    it("is negative only for the lowest integer: " .. body, function()
      assert.same({ 7, 9, 9, 9 }, ms.map(ms.fn(sign), lowest_and_others()):totable())
    end)

    with_nvdisasm("is not taken for a constant: " .. body, function()
      local cubin = ms.explain(ms.map, ms.fn(sign), lowest_and_others()).cubin
      assert.matches("%sLDG?%.E", support.disassemble(cubin))
    end)
  end
end)

describe("a negation that is cast to a narrow type has wrapped when it is read", function()
  local NEGATIONS = { "-x", "x * -1", "~x + 1", "x < 0 and -x or x", "x >> 63 == 1 and -x or x" }
  local USES = {
    ["ms.i32(r)"] = function(r) return r end,
    ["r // 8"] = function(r) return math.floor(r / 8) end,
    ["r == x and 7 or 9"] = function(r, x) return r == x and 7 or 9 end,
  }

  for _, bits in ipairs { 8, 16 } do
    local name, lowest = "i" .. bits, -2 ^ (bits - 1)
    local values = {}
    for i = 1, 75 do values[i] = ({ lowest, lowest + 1, -1, 0 })[i % 4 + 1] end -- fills SIMD words
    for _, negation in ipairs(NEGATIONS) do
      it(("as %s(%s)"):format(name, negation), function()
        for use, reference in pairs(USES) do
          local expected = {}
          for i, x in ipairs(values) do expected[i] = reference(x == lowest and x or -x, x) end
          local text = ("function(x) local r = ms.%s(%s) return %s end"):format(name, negation, use)
          assert.same(expected, ms.map(text, ms.array(values):cast(ms[name])):totable(), use)
        end
      end)
    end
  end
end)

describe("a signed byte that a large function receives is cast to u16", function()
  -- Enough work that the function is not inlined. It leaves `n` as it was.
  local function large(byte, steps)
    local text = "function(x, n) %s return ms.u16(%s) + n + (%s + 0.5 < 0 and 0 or 1 << 20) end"
    return ms.fn(text:format(("n = n ~ (n >> 40) "):rep(steps), byte, byte))
  end
  local BYTES, EXPECTED = { -1, -128, 5 }, { 65535, 65408, 5 + 2 ^ 20 }

  local function check(fn, x)
    local inputs = { x, ms.zeros(3, ms.i64) }
    assert.matches("MS_LARGE_FN", ms.explain(ms.map, fn, inputs).source)
    assert.same(EXPECTED, ms.map(fn, inputs):totable())
  end

  it("alone", function() check(large("x", 100), ms.array(BYTES, ms.i8)) end)

  it("in a struct", function()
    local T = ms.struct { { "byte", ms.i8 } }
    check(large("x.byte", 1200), ms.array(BYTES, ms.i8):view(T))
  end)
end)

describe("a sum of narrow products and a 32-bit term does not overflow", function()
  local SUMS = {
    { ms.i32, ms.i16, { -2 ^ 31, 2 ^ 31 - 1, 5 }, { -30000, 30000, 7 } },
    { ms.u32, ms.u8, { 2 ^ 32 - 1, 2 ^ 31, 0 }, { 255, 200, 1 } },
    { ms.i32, ms.i8, { -2 ^ 31, 2 ^ 31 - 1, 5 }, { -128, 127, -1 } },
  }
  local function weighted(n, x, y, z, w) return n + 11 * x + 13 * y + 17 * z + 19 * w end

  for _, case in ipairs(SUMS) do
    local Wide, Narrow, terms, factors = case[1], case[2], case[3], case[4]
    it(("with %s and %s"):format(tostring(Wide), tostring(Narrow)), function()
      local inputs, expected = { ms.array(terms):cast(Wide) }, {}
      for position = 2, 5 do inputs[position] = ms.array(factors, Narrow) end
      for i, x in ipairs(factors) do expected[i] = weighted(terms[i], x, x, x, x) end
      assert.same(expected, ms.map(weighted, inputs):totable())
      local total = ms.reduce("a + b", inputs, { before = weighted })
      assert.equal(expected[1] + expected[2] + expected[3], total)
    end)
  end
end)

describe("a long vector keeps its first part when it is copied", function()
  for _, length in ipairs { 65, 66, 67, 68 } do
    it("at length " .. length, function()
      local T = ms.vector(ms.i32, length)
      local sums = ms.cumsum(ms.range(1, 3 * length, ms.i32):reshape({ 3, length }):view(T))
      local expected = {}
      for part = 1, length do expected[part] = 3 * (part + length) end
      assert.same(expected, sums:totable()[3])
    end)
  end
end)
