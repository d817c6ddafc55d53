def test_another_building_a_device_that_lasts_and_three_storeys_in_wind(run_notebook):
    run = run_notebook(
        "studies/own_building",
        masses_t=[30.0], stiffnesses_kN_mm=[20.0], yield_kN=[300.0], damped_storeys=1,
        record="Kobe", worn_life_mm=1e5, storeys=2, duration_s=2.0, true_capacity=0.5,
        wind_m_s=60.0,  # enough to make the dampers slip, or their wear would not show
    )  # fmt: skip
    assert "does not use up the device" in run.printed
    *_, watching, blind = run.variables["rows"]
    assert watching["force"] < blind["force"]
