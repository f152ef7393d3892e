local ms = require "moonstride"
local native = require "moonstride.native"
local support = require "spec.support"

local fails = support.fails

describe("the public functions", function()
  it("meet any argument with a result or an error at the caller's line", function()
    local freed = ms.zeros(1)
    freed:free()
    local odd = {
      false, -1, 2, 0.5, 0 / 0, math.huge, -2 ^ 63, "cpu", {}, { 2, { 1 } }, { shape = true },
      print, io.stdout, ms.f32, ms.c64(1, 2), ms.zeros(2), freed,
    }
    local function try(call, ...)
      local ok, message = pcall(function(...) return (call(...)) end, ...)
      if ok then return end
      assert(message:find("^[^:]*binding_spec%.lua:%d+: "), message)
      assert(not message:find("%.lua.*%.lua"), message)
    end
    local x = ms.zeros { 2, 2 }
    for first = 0, #odd do
      for second = 0, #odd do
        for name in ("array zeros full frombytes vector struct c64 u8"):gmatch("%S+") do
          try(ms[name], odd[first], odd[second])
        end
        for name in ("slice select flip transpose broadcast reshape field view strided assign "
          .. "clone to totable tobytes item"):gmatch("%S+") do
          try(x[name], x, odd[first], odd[second])
          try(x[name], odd[first], odd[second])
        end
      end
    end
  end)

  it("survive a finaliser that frees an argument", function()
    local current
    local function free_current() current:free() end
    for _ = 1, 20000 do
      current = ms.zeros(4, nil, { device = "cpu" })
      if support.lua54 then
        setmetatable({}, { __gc = free_current })
      else
        getmetatable(rawget(_G, "newproxy")(true)).__gc = free_current
      end
      local ok, result = pcall(function() return current:flip(1):tobytes() end)
      assert(ok and result == ("\0"):rep(32) or not ok and result:find("freed"), result)
    end
  end)
end)

describe("the marshalling layer", function()
  it("refuses a handle of another class, and bytes of another size", function()
    fails(function() native.rank(ms.f32.handle) end, "expected an array")
    fails(function() native.type_text(ms.zeros(1)) end, "expected a type")
    fails(function() native.run(ms.zeros(1), {}) end, "expected a program")
    fails(function() native.fill(ms.zeros(1), "abc") end, "exactly one element")
    fails(function() native.write(ms.zeros(1), "abc") end, "3")
  end)

  it("refuses a call that does not match its program", function()
    local x = ms.zeros(4)
    local program = native.program {
      verb = "scan", source = "", inputs = { ms.f64 }, outputs = { ms.f64 }, accumulator = ms.f64,
      values_size = 8,
    }
    local function run(changes)
      local call = { inputs = { x }, values = ("\0"):rep(8), axes = { 1 } }
      for name, value in pairs(changes) do call[name] = value end
      return function()
        native.run(program, nil, call.inputs, call.values, nil, call, call.axes, nil, call.identity)
      end
    end
    fails(run { values = "abc" }, "expected 8 bytes for values, got 3")
    fails(run { init = "abc" }, "expected 8 bytes for init, got 3")
    fails(run { identity = "" }, "expected 8 bytes for identity, got 0")
    fails(run { inputs = { io.stdout } }, "expected an array")
    fails(run { axes = { 0 } }, "from 1")
    fails(run { shape = ms.zeros(17, ms.i32):totable() }, "at most 16")
  end)

  local function program(T, changes)
    local definition = { verb = "scan", source = "", inputs = { T }, outputs = { T } }
    definition.accumulator = T
    for name, value in pairs(changes or {}) do definition[name] = value end
    return native.program(definition)
  end

  it("refuses a program for parts that are not those of its types", function()
    local T = ms.vector(ms.u16, 6)
    assert.truthy(program(T, { by_parts = program(ms.u16) }))
    for _, by_parts in ipairs {
      program(T), program(ms.u32), program(ms.vector(ms.u8, 5)),
      program(ms.u16, { verb = "reduce" }), program(ms.u16, { values_size = 8 }),
      program(ms.u16, { inputs = { ms.u8 } }), program(ms.u16, { outputs = { ms.u8 } }),
      program(ms.u16, { key = ms.u8 }),
    } do
      fails(function() program(T, { by_parts = by_parts }) end, "the parts of its types")
    end
    fails(function() program(T, { by_parts = io.stdout }) end, "expected a program")
  end)

  it("refuses to keep an accumulator of the wrong size in words", function()
    assert.truthy(program(ms.vector(ms.u8, 2), { in_words = true }))
    for _, misfit in ipairs { ms.u8, ms.vector(ms.u8, 257) } do
      fails(function() program(misfit, { in_words = true }) end, "2 to 256 bytes")
    end
  end)
end)

describe("the module", function()
  local PROBE = 'io.write(ms.array({1, 2}, ms.u8, {device = "cpu"}):flip(1)[1])'
  local SUCCESS = { status = 0, stdout = "2", stderr = "" }

  local function run(lua, script, path)
    local env = {
      LUA_PATH = path, LUA_CPATH = support.build .. "/?.so",
    }
    return support.run({ lua, "-e", script .. " " .. PROBE }, { env = env })
  end

  for _, lua in ipairs { "lua5.4", "luajit" } do
    it("loads into " .. lua .. " from a checkout, and again", function()
      local script = [[
        require "moonstride"
        for name in pairs(package.loaded) do
          if name:find("^moonstride") then package.loaded[name] = nil end
        end
        local ms = require "moonstride"
      ]]
      assert.same(SUCCESS, run(lua, script, "lua/?.lua;lua/?/init.lua"))
    end)
  end

  it("brings its own Lua source to a host's state", function()
    local script = ("package.preload.moonstride = package.loadlib(%q, 'luaopen_moonstride')")
      :format(support.build .. "/moonstride_lua54.so") .. " local ms = require 'moonstride'"
    assert.same(SUCCESS, run("lua5.4", script, "nowhere/?.lua"))
  end)
end)
