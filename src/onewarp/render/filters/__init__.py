"""Pixel filters: functions of an HWC array that need its real pixels."""
