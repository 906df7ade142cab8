<#
.SYNOPSIS
Starts a fullrobin worker on Windows, in this window or at every logon.

.EXAMPLE
powershell -ExecutionPolicy Bypass -File start-worker.ps1 -Key cluster.key -Allow sklearn.linear_model

.EXAMPLE
powershell -ExecutionPolicy Bypass -File start-worker.ps1 -Key cluster.key -AtLogon -OpenFirewall
#>
param(
    [Parameter(Mandatory = $true)][string]$Key,
    [int]$Port = 7420,
    [int]$Threads = 0,
    [string[]]$Allow = @(),
    # The Python in which fullrobin is installed.
    [string]$Python = "python",
    # Register a scheduled task and start it. This needs an administrator's window.
    [switch]$AtLogon,
    # Let the port through on private and domain networks. This needs one too.
    [switch]$OpenFirewall
)
$ErrorActionPreference = "Stop"

$program = (Get-Command $Python).Source
$keyFile = (Resolve-Path -LiteralPath $Key).ProviderPath
$words = @("-m", "fullrobin", "worker", "--listen", "0.0.0.0:$Port", "--key", $keyFile)
if ($Threads -gt 0) { $words += @("--threads", "$Threads") }
foreach ($module in $Allow) { $words += @("--allow", $module) }

$name = "fullrobin worker $Port"
if ($OpenFirewall -and -not (Get-NetFirewallRule -DisplayName $name -ErrorAction SilentlyContinue)) {
    New-NetFirewallRule -DisplayName $name -Direction Inbound -Protocol TCP -LocalPort $Port `
        -Profile Private, Domain -Action Allow | Out-Null
}

if (-not $AtLogon) {
    & $program @words
    exit $LASTEXITCODE
}

$quoted = ($words | ForEach-Object { '"' + $_ + '"' }) -join " "
$action = New-ScheduledTaskAction -Execute $program -Argument $quoted -WorkingDirectory $PWD.ProviderPath
$trigger = New-ScheduledTaskTrigger -AtLogOn -User "$env:USERDOMAIN\$env:USERNAME"
# Without a limit of zero, Windows ends a task after three days.
$settings = New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero)
Register-ScheduledTask -TaskName $name -Action $action -Trigger $trigger -Settings $settings -Force | Out-Null
Start-ScheduledTask -TaskName $name
Write-Output "The task '$name' is running. To remove it: Unregister-ScheduledTask '$name'"
