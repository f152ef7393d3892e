-- Varies by: device
-- Tuned as: small_tiles=0,pipeline_bytes=0
-- Elements whose parts never meet, which a GPU takes as columns. The CPU takes them whole.
local ms = require "moonstride"
local paths = require "spec.plans.paths"
local random_parts = require "spec.differential.parts"
local support = require "spec.support"

local u8, u32, vector = ms.u8, ms.u32, ms.vector
local BYTES, LONG = vector(u8, 13), vector(u32, 70)
local SPLIT = "parts is a column"

local on_gpu = ms.device() ~= "cpu" and it or pending

-- `options(maker)` gives more than the axis, which is the second.
local function call(verb, T, shape, options)
  return function(maker)
    local given = options and options(maker) or {}
    given.axis = given.axis or 2
    local x = given.x or maker:view(T, shape)
    given.x = nil
    return verb, paths.operator_by_parts(T), x, given
  end
end

local function counting(T, first)
  local value = {}
  for i = 1, T.length do value[i] = first + 3 * i end
  return T(value)
end

for _, T in ipairs { BYTES, LONG } do
  describe("a scan by the parts of " .. tostring(T), function()
    local case = paths.declarer_of(("%d %s"):format(T.length, SPLIT), it, pending)
    local shape = { 3, 601, 5 }
    local function scan(name, options) case(name, {}, call(ms.scan, T, shape, options)) end

    scan "takes columns"
    case("takes the last axis", {}, call(ms.scan, T, { 70, 301 }))
    scan("takes several axes", function() return { axis = { 2, 1 } } end)
    scan("goes backwards", function() return { reverse = true } end)
    scan("starts each part from its own part of a value", function()
      return { init = counting(T, 1), exclusive = true }
    end)
    scan("takes an array as init, and gives finals", function(maker)
      return { init = maker:view(T, { 5 }), final = true }
    end)
    scan("takes keys, with a value for each of init and carry", function(maker)
      local keys = ms.cumsum(maker:flags(601, 40))
      return { keys = keys, init = counting(T, 1), carry = counting(T, 2) }
    end)
    scan("writes an out with gaps", function(maker)
      return { out = maker:out(T, shape, { strides = { 601 * 11, 11, 2 }, skip = 1 }) }
    end)
    scan("works in place", function(maker)
      local x = maker:out(T, shape)
      return { x = x, out = x }
    end)
    case("reduces", {}, call(ms.reduce, T, shape, function() return { init = counting(T, 1) } end))
  end)
end

describe("a scan by parts", function()
  local case = paths.declarer_of(SPLIT, it, pending)

  case("takes any view of very large elements", {}, call(ms.scan, LONG, nil, function(maker)
    local heads = maker:flags(2 * 301 * 4, 9):reshape { 2, 301, 4 }
    return { x = maker:view(LONG, { 4, 301, 2 }):transpose():flip(3), heads = heads }
  end))

  case("shows an operator's identity", {}, function(maker)
    local x = maker:view(vector(ms.i8, 100), { 2000 })
    return ms.scan, ms.ops.max, x, { exclusive = true }
  end)

  case("includes before and after, whose scalar inputs go to every part", {}, function(maker)
    local Narrow, Wide, shift = vector(u8, 70), LONG, 3
    local function before(v, weight, position)
      local r = Wide()
      for i = 1, #r do r[i] = v[i] * weight + position end
      return r
    end
    local function after(sum, v)
      local r = Narrow()
      for i = 1, #r do r[i] = sum[i] * shift + v[i] end
      return r
    end
    local inputs = { maker:view(Narrow, { 3001 }), maker:view(ms.u16, { 3001 }), ms.index(1) }
    return ms.scan, ms.ops.add, inputs, { before = before, after = after }
  end)

  for _, part in ipairs { ms.f16, ms.f64, ms.c64, ms.bool } do
    case("takes parts of " .. tostring(part), {}, function(maker)
      local T = ms.struct { { "first", part }, { "rest", vector(part, 70) } }
      local draws = maker:view(u8, { 1001, 71 })
      local x = ms.map(ms.fn("part(a < 2)", { part = part == ms.c64 and ms.f32 or part }), draws)
      return ms.scan, part == ms.bool and ms.ops.max or ms.ops.add, x:cast(part):view(T)
    end)
  end

  on_gpu("goes through a device in chunks", function()
    local x = ms.random({ 4001, 2 }, LONG, { device = "cpu" })
    local options = { axis = 1, init = counting(LONG, 1), carry = counting(LONG, 2) }
    local op = paths.operator_by_parts(LONG)
    local expected = ms.scan(op, x, options):tobytes()
    local chunks = 0
    options.device, options.memory = ms.device(), 2 ^ 20
    function options.progress() chunks = chunks + 1 end
    assert(ms.scan(op, x, options):tobytes() == expected)
    assert.is_true(chunks > 2)
  end)

  -- With so few rows, each thread writes its part before others have read theirs.
  case("writes over the first half of each element", {}, function(maker)
    local Half = vector(ms.u16, 70)
    local function narrow(sum)
      local r = Half()
      for i = 1, #r do r[i] = sum[i] end
      return r
    end
    local x = maker:out(LONG, { 5 })
    local out = x:view(ms.struct { { "low", Half }, { "high", Half } }):field "low"
    return ms.scan, ms.ops.add, x, { after = narrow, out = out }
  end)

  case("writes over a scalar input", {}, function(maker)
    local Doubles, Bytes = vector(ms.f64, 16), vector(u8, 16)
    local function spread(z)
      local r = Doubles()
      for i = 1, #r do r[i] = z.re end
      return r
    end
    local function narrow(sum)
      local r = Bytes()
      for i = 1, #r do r[i] = u8(sum[i] % 256) end
      return r
    end
    local x = maker:view(u8, { 5 }):cast(ms.c128)
    local out = x:view(u8):reshape({ 5, 16 }):view(Bytes)
    return ms.scan, ms.ops.add, x, { before = spread, after = narrow, out = out }
  end)

  on_gpu("refuses an operator that is not associative on just one part of the data", function()
    local T = vector(ms.i32, 70)
    local function floored(p, q)
      local r = T()
      for i = 1, #r do r[i] = math.max(p[i] + q[i], 0) end
      return r
    end
    local x = ms.random({ 1000, 70 }, u8):cast(ms.i32)
    x:select(2, 9):assign(ms.random(1000, ms.i8):cast(ms.i32))
    assert.matches(SPLIT, ms.explain(ms.scan, floored, x:view(T)).plan)
    assert.error_matches(function() ms.scan(floored, x:view(T)) end, "not associative")
  end)

  on_gpu("keeps no memory for its seeds", function()
    local x, options = ms.random(100, LONG), { init = counting(LONG, 1), carry = counting(LONG, 2) }
    options.out = ms.scan(ms.ops.add, x, options)
    collectgarbage()
    local before = ms.stats().bytes
    ms.scan(ms.ops.add, x, options)
    assert.equal(before, ms.stats().bytes)
  end)

  -- Two rows apply the operator once, so it need not be associative.
  on_gpu("gives what whole elements give, for random operators", function()
    local random = support.random(tonumber(os.getenv("MOONSTRIDE_SEED")) or 1)
    local count, split = tonumber(os.getenv("MOONSTRIDE_TRIALS")) or 12, 0
    for trial = 1, count do
      local T = vector(({ ms.i8, u8, ms.i16 })[trial % 3 + 1], 9)
      local op, text = random_parts.operator(random, T)
      local x, options = ms.random({ 2, 200 }, T, { seed = trial }), { axis = 1, check = false }
      if ms.explain(ms.scan, op, x, options).plan:find(SPLIT) then split = split + 1 end
      assert(ms.scan(op, x, options):tobytes() == ms.scan(op, x:to "cpu", options):tobytes(), text)
    end
    assert.is_true(split >= count / 3)
  end)
end)

describe("elements stay whole", function()
  local function zeros(shape, T) return ms.zeros(shape, T, { device = "cpu" }) end
  local function plan(x, axis, keys)
    return ms.explain(ms.scan, ms.ops.add, x, { axis = axis, keys = keys }).plan
  end

  it("if they are a few words, or a few bytes along the last axis", function()
    assert.not_matches(SPLIT, plan(zeros({ 1000, 3 }, vector(u32, 4)), 1))
    assert.not_matches(SPLIT, plan(zeros({ 1000 }, vector(u32, 16)), 1))
    assert.not_matches(SPLIT, plan(zeros({ 1000 }, BYTES), 1))
    assert.not_matches(SPLIT, plan(zeros({ 1000, 30 }, vector(u8, 7)), 2))
  end)

  it("in a batch of middling ones, unless its sequences all start in the same banks", function()
    assert.not_matches(SPLIT, plan(zeros({ 100, 63 }, vector(u8, 33)), 2))
    assert.matches(SPLIT, plan(zeros({ 100, 64 }, vector(u8, 33)), 2))
  end)

  it("in a batch of a dozen bytes each, unless its sequences are short", function()
    assert.not_matches(SPLIT, plan(zeros({ 10, 1000 }, BYTES), 2))
    assert.matches(SPLIT, plan(zeros({ 100, 100 }, BYTES), 2))
  end)

  it("if columns would have two strides", function()
    local x = zeros({ 100, 8 }, BYTES)
    assert.matches(SPLIT, plan(x:slice(2, 1, 4), 1))
    assert.not_matches(SPLIT, plan(x:slice(2, 1, 8, 2), 1))
    assert.not_matches(SPLIT, plan(x, 1, zeros({ 100, 8 }, u8)))
  end)

  it("if there is no room for another axis", function()
    local shape = { 50 }
    for axis = 2, 16 do shape[axis] = 1 end
    assert.not_matches(SPLIT, plan(zeros(shape, vector(u32, 20)), 1))
  end)
end)
