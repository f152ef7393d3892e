-- Varies by: device
-- A clamp followed by a test against its bound, which NVIDIA's assembler has been seen to get wrong
-- (src/cuda/audit.c). Every way of writing one must give Lua's answer.
local ms = require "moonstride"
local support = require "spec.support"

local function clamp(x, low, high) return math.min(math.max(x, low), high) end

-- The body of a function of `x` and `limit` that leaves the clamped value in `r`.
local CLAMPS = {
  "local r = math.min(math.max(x, 0), LIMIT)",
  "local r = math.max(math.min(x, LIMIT), 0)",
  "local r = x < 0 and 0 or x < LIMIT and x or LIMIT",
  "local r = x if r > LIMIT then r = LIMIT end if r < 0 then r = 0 end",
  "local r = x if r <= 0 then r = 0 elseif r >= LIMIT then r = LIMIT end",
  "local r = ms.i32(math.max(math.min(ms.i64(x), LIMIT), 0))",
  "local r = math.max(math.min(ms.i32(x + 7), LIMIT + 7), 7) - 7",
}

-- These have no signed comparison to disguise; the second needs the audit of the machine code.
local MASKED = {
  "local r = math.min(ms.u32(bit.band(x, bit.bnot(bit.arshift(x, 31)))), LIMIT)",
  "local r = ms.u32(x ~ 0x80000000) < ms.u32(LIMIT ~ 0x80000000) and x or LIMIT "
    .. "r = ms.u32(r) < 0x80000000 and r or 0",
  "local r = x >> 63 == 1 and 0 or x r = (r - LIMIT) >> 63 == 1 and r or LIMIT",
}

local TESTS = {
  ["r == LIMIT"] = function(r) return r == 44 end,
  ["r ~= LIMIT"] = function(r) return r ~= 44 end,
  ["r >= LIMIT"] = function(r) return r >= 44 end,
  ["r == x"] = function(r, x) return r == x end,
}

-- One kernel for all of the bodies; each clamps an input of its own, so that none shares code.
local function combined(bodies, test, limit)
  local functions, calls = {}, {}
  for index, body in ipairs(bodies) do
    local text = ("function(x, limit) %s return r, %s end"):format(body, test)
    functions["clamp" .. index] = ms.fn((text:gsub("LIMIT", limit)))
    calls[index] = ("do local r, t = clamp%d(xs[%d], limit) values[%d], tests[%d] = r, t end"):gsub(
      "%%d", index)
  end
  functions.Values, functions.Tests = ms.vector(ms.i32, #bodies), ms.vector(ms.bool, #bodies)
  return ms.fn("function(xs, limit) local values, tests = Values(), Tests()\n"
    .. table.concat(calls, "\n") .. "\nreturn values, tests end", functions)
end

local function inputs(count, T)
  local rows = {}
  for x = -100, 120 do
    rows[#rows + 1] = {}
    for index = 1, count do rows[#rows][index] = x end
  end
  return { ms.array(rows, ms.vector(T, count)), ms.full(#rows, 44, T) }
end

local function check(bodies, test, limit, T)
  local values, tests = ms.map(combined(bodies, test, limit), inputs(#bodies, T))
  values, tests = values:totable(), tests:totable()
  for row = 1, #values do
    local x = row - 101
    local r = clamp(x, 0, 44)
    for index, body in ipairs(bodies) do
      local right = values[row][index] == r and tests[row][index] == TESTS[test](r, x)
      assert(right, ("%s; %s, with x = %d"):format(body, test, x))
    end
  end
end

describe("a clamp compared with its bound", function()
  for _, test in ipairs { "r == LIMIT", "r ~= LIMIT", "r >= LIMIT", "r == x" } do
    for _, limit in ipairs { "44", "limit" } do
      it(("is right for %s, up to %s"):format(test, limit), function()
        check(CLAMPS, test, limit, ms.i32)
        check(MASKED, test, limit, ms.i32)
      end)
    end
  end

  it("is right for every width", function()
    for _, T in ipairs { ms.i8, ms.i16, ms.i64 } do check(CLAMPS, "r == LIMIT", "44", T) end
  end)

  it("is right when a cast saturates", function()
    local text = "ms.u8(a * 8.0) == 255, ms.u16(a * 2048.0) == 65535, ms.i8(a * 4.0) == 127"
    for _, result in ipairs { ms.map(text, ms.range(-2, 60, ms.i32)) } do
      for index, reached in ipairs(result:totable()) do assert.equal(index - 3 >= 32, reached) end
    end
  end)

  it("is right in an operator", function()
    local list, expected = {}, {}
    for index = 1, 5000 do
      list[index] = index % 97 == 0 and math.floor(index / 97) - 5 or -index
      expected[index] = clamp(math.max(list[index], expected[index - 1] or 0), 0, 44)
    end
    local options = { init = 0, after = "math.min(a, 44) == 44 and 44 or a" }
    assert.same(expected, ms.scan("math.max(a, b, 0)", ms.array(list, ms.i32), options):totable())
  end)
end)

describe("the machine code of a clamp", function()
  local with_nvdisasm = support.can_disassemble and it or pending

  for _, architecture in ipairs { 90, 100 } do
    with_nvdisasm(("sets no predicate on sm_%d"):format(architecture), function()
      for _, bodies in ipairs { CLAMPS, MASKED } do
        local cubin = ms.explain(ms.map, combined(bodies, "r == LIMIT", "44"),
          inputs(#bodies, ms.i32), { architecture = architecture }).cubin
        local listing = support.disassemble(cubin)
        assert.matches("EXIT", listing)
        assert.is_nil(listing:match("MNMX%S* %w+, P%d[^\n]*"))
      end
    end)
  end

  with_nvdisasm("is guarded only where it must be", function()
    local x = ms.zeros(9, ms.i32)
    local cubin = ms.explain(ms.map, math.max, { x, x }, { architecture = 90 }).cubin
    assert.matches("VIMNMX R", support.disassemble(cubin)) -- which is the signed form
  end)
end)
