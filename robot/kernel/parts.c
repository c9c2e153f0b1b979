// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What gpio-sim lacks of a robot: two PWM chips, and an I2C bus with an INA219 at 0x40.
#include <linux/i2c.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pwm.h>

// In /sys/module/parts/parameters. The shunt counts in 10 uV, which is 0.1 mA.
static int shunt = 3000;
module_param(shunt, int, 0644);

static int apply(struct pwm_chip *chip, struct pwm_device *pwm, const struct pwm_state *state)
{
	return 0;
}

static int transfer(struct i2c_adapter *bus, struct i2c_msg *messages, int count)
{
	const u16 registers[] = { 0x399f, shunt, 2000 << 3 | 2 };

	if (messages[0].addr != 0x40)
		return -ENXIO;
	if (count == 2 && messages[0].len == 1 && messages[1].len == 2) {
		u16 value = messages[0].buf[0] < 3 ? registers[messages[0].buf[0]] : 0;

		messages[1].buf[0] = value >> 8;
		messages[1].buf[1] = value;
	}
	return count;
}

static u32 functionality(struct i2c_adapter *bus)
{
	return I2C_FUNC_I2C;
}

static const struct pwm_ops pwm_ops = { .apply = apply, .owner = THIS_MODULE };
// As on a Pi 5 under Linux 6.6, where the header's chip comes second and is pwmchip2.
static const char *const chip_names[] = { "107d517a80.pwm", "1f00098000.pwm" };
static struct pwm_chip chips[] = { { .ops = &pwm_ops, .npwm = 2 }, { .ops = &pwm_ops, .npwm = 4 } };
static const struct i2c_algorithm algorithm = { .master_xfer = transfer, .functionality = functionality };
static struct i2c_adapter bus = { .owner = THIS_MODULE, .algo = &algorithm, .name = "parts", .nr = 1 };

static int __init start(void)
{
	for (int at = 0; at < ARRAY_SIZE(chips); at++) {
		struct platform_device *device = platform_device_register_simple(chip_names[at], -1, NULL, 0);
		int error;

		if (IS_ERR(device))
			return PTR_ERR(device);
		chips[at].dev = &device->dev;
		error = pwmchip_add(&chips[at]);
		if (error)
			return error;
	}
	return i2c_add_numbered_adapter(&bus);
}
module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
